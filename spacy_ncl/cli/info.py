"""`spacy-ncl info` and `spacy-ncl --version`."""

import json
from importlib.metadata import version

import typer

from ..evaluation.files import summary_rows
from ..io.terminal import format_table
from ..model.bundle import BUNDLED, CARD, FORMAT_VERSION, META, Bundle, locate
from ..model.privacy import HOLDS_WORDING, holds_wording
from .options import DEFAULT_MODEL, JsonOption, ModelOption, ServiceDateOption, read_service_date, warn_unless_covered


def print_version(asked: bool) -> None:
    if not asked:
        return
    print(f"spacy-ncl {version('spacy-ncl')}")
    for path in sorted(BUNDLED.glob(f"*/{META}")):
        print(f"{path.parent.name}: release {json.loads(path.read_bytes())['release']}")
    raise typer.Exit


def info(
    as_json: JsonOption = False, date_of_service: ServiceDateOption = None, model: ModelOption = DEFAULT_MODEL
) -> None:
    """Verify a model, and describe it."""
    service_date, folder = read_service_date(date_of_service), locate(model)
    bundle = Bundle.read(folder)
    warn_unless_covered(bundle.ontology, service_date)
    facts = {
        "spacy_ncl_version": version("spacy-ncl"),
        "format_version": FORMAT_VERSION,
        "path": str(folder),
        "megabytes": round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6, 1),
        "billable_codes": len(bundle.ontology._billable_codes()),
        **bundle.meta,
    }
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    calibration = "stale since fine-tuning" if facts.get("stale") else f"threshold {facts.get('threshold')}"
    rows = [
        ["spacy-ncl", facts["spacy_ncl_version"]],
        ["Code set", f"{facts['system']}, release {facts['release']}, {facts['billable_codes']:,} billable codes"],
        ["Model", f"{folder} ({facts['megabytes']} MB, format {FORMAT_VERSION})"],
        ["Confidence", f"calibrated; {calibration}" if "ranker" in bundle else "not calibrated: no ranker is fitted"],
        ["Sources", ", ".join(source["name"] for source in facts["sources"])],
    ]
    rows += [["Privacy", HOLDS_WORDING]] if holds_wording(facts) else []
    print(format_table(rows + ([["Model card", str(folder / CARD)]] if (folder / CARD).exists() else [])))
    if facts.get("metrics"):
        print("", format_table(summary_rows(facts["metrics"])), sep="\n")
