"""`spacy-ncl info` and `spacy-ncl --version`."""

import json
import sys
from importlib.metadata import version

import typer

from ..batch.service_dates import ReleaseChooser
from ..evaluation.files import summary_rows
from ..io.terminal import format_table
from ..model.bundle import BUNDLED, CARD, FORMAT_VERSION, META, Bundle, locate
from ..model.privacy import HOLDS_WORDING, holds_wording
from ..ontology.releases import BUNDLED_RELEASES, SYSTEM, period_of, releases_of
from .options import DEFAULT_MODEL, JsonOption, ModelOption, ReleaseOption, ServiceDateOption, read_service_date


def print_version(asked: bool) -> None:
    if not asked:
        return
    print(f"spacy-ncl {version('spacy-ncl')}")
    for path in sorted(BUNDLED.glob(f"*/{META}")):
        system, own = path.parent.name, json.loads(path.read_bytes())["release"]
        others = [each for each in BUNDLED_RELEASES if system == SYSTEM and each != own]
        print(f"{system}: release {own}" + "".join(f", or {each} with --release" for each in others))
    raise typer.Exit


def info(
    as_json: JsonOption = False,
    date_of_service: ServiceDateOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Verify a model, and describe it."""
    service_date, folder = read_service_date(date_of_service), locate(model)
    bundle = Bundle.read(folder)
    chooser = ReleaseChooser(bundle.in_release(release).ontology, service_date, is_fixed=release is not None)
    ontology = bundle.in_release(chooser.choose()).ontology
    period = period_of(ontology.system, ontology.release)
    if period and service_date and not period.covers(service_date):
        print(f"Warning: release {ontology.release} covers {period}, not {service_date}.", file=sys.stderr)
    facts = {
        "spacy_ncl_version": version("spacy-ncl"),
        "format_version": FORMAT_VERSION,
        "path": str(folder),
        "megabytes": round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6, 1),
        "billable_codes": len(ontology._billable_codes()),
        **bundle.meta,
        "release": ontology.release,
        "releases": releases_of(bundle.ontology),
    }
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    calibration = "stale since fine-tuning" if facts.get("stale") else f"threshold {facts.get('threshold')}"
    rows = [
        ["spacy-ncl", facts["spacy_ncl_version"]],
        ["Code set", f"{facts['system']}, release {facts['release']}, {facts['billable_codes']:,} billable codes"],
        ["Releases", ", ".join(facts["releases"])],
        ["Model", f"{folder} ({facts['megabytes']} MB, format {FORMAT_VERSION})"],
        ["Confidence", f"calibrated; {calibration}" if "ranker" in bundle else "not calibrated: no ranker is fitted"],
        ["Sources", ", ".join(source["name"] for source in facts["sources"])],
    ]
    rows += [["Privacy", HOLDS_WORDING]] if holds_wording(facts) else []
    print(format_table(rows + ([["Model card", str(folder / CARD)]] if (folder / CARD).exists() else [])))
    if facts.get("metrics"):
        print("", format_table(summary_rows(facts["metrics"])), sep="\n")
