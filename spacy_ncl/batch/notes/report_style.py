"""The style sheet of the HTML report."""

STYLE = """
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 76rem; padding: 1.25rem; background: #f3f5f7; color: #1d2733;
  font: 15px/1.4 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; print-color-adjust: exact; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: .25rem 1rem; }
h1 { margin: 0; font-size: 1.35rem; }
header p { margin: 0; color: #55626f; font-size: .85rem; }
.legend { flex-basis: 100%; line-height: 2; }
article { display: grid; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); margin-top: .9rem; background: #fff;
  border: 1px solid #d9dfe5; border-radius: 8px; content-visibility: auto; contain-intrinsic-size: auto 20rem; }
h2 { grid-column: 1 / -1; margin: 0; padding: .6rem 1.1rem; border-bottom: 1px solid #d9dfe5; font-size: 1rem;
  overflow-wrap: anywhere; }
h2 small { margin-left: .6rem; color: #55626f; font-weight: normal; }
.text, aside { padding: .8rem 1.1rem; overflow-wrap: anywhere; }
.entities { white-space: pre-wrap; line-height: 1.95 !important; }
aside { border-left: 1px solid #d9dfe5; font-size: .86rem; }
aside p { margin: 0; color: #55626f; }
h3 { margin: .9rem 0 .2rem; color: #55626f; font-size: .72rem; letter-spacing: .06em; text-transform: uppercase; }
aside > h3:first-child { margin-top: .2rem; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .2rem 0; border-top: 1px solid #edf0f3; text-align: left; vertical-align: baseline; }
th { width: 5.4rem; white-space: nowrap; }
td:last-child { padding-left: .6rem; color: #55626f; text-align: right; white-space: nowrap; }
.apart, .apart th { color: #55626f; }
.review { padding: 0 .35em; border-radius: 3px; background: #fdecc8; color: #7a4b00; font-size: .85em; }
mark { padding: .12em .35em; border: 1px solid transparent; border-radius: 4px; color: inherit;
  -webkit-box-decoration-break: clone; box-decoration-break: clone; }
mark b { font-size: .72em; white-space: nowrap; }
mark i { font-style: normal; font-weight: normal; }
.present { background: #cfeedd; }
.historical { background: #d6e6fa; }
.family { background: #e9def7; }
.uncertain { background: #fdf3c4; border: 1px dashed #b08d1a; }
.hypothetical { background: #fde5d6; border: 1px dotted #b86a3a; }
.negated { background: #eef0f2; color: #5d6874; }
.negated span { text-decoration: line-through; }
.uncoded { background: none; border-color: #c3cbd3; }
.flags { margin: .9rem 0 0; padding: 0; list-style: none; font-size: .86rem; }
.flags li { margin-top: .4rem; padding: .4rem .7rem; border-left: 3px solid #d98a00; background: #fff8ea; }
.flags b { margin-right: .3em; color: #7a4b00; }
@media (max-width: 48rem) {
  article { display: block; }
  aside { border-top: 1px solid #d9dfe5; border-left: 0; }
}
@media print { body { background: none; } article { content-visibility: visible; } }
"""
