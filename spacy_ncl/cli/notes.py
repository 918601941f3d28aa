"""`spacy-ncl notes`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language
from tqdm import tqdm

from ..batch.groups import group_names
from ..batch.notes.coded import CodedNote, code_notes_in_processes
from ..batch.notes.omop import is_omop_id
from ..batch.notes.output import ENCOUNTER_FORMATS, GROUP_FORMATS, NoteFormat, choose_format, write_notes
from ..batch.service_dates import ReleaseChooser
from ..batch.workers import usable_cores
from ..errors import NclError
from ..io.note_reader import Fields, Note, list_note_files, read_notes
from ..io.streams import STANDARD_STREAM, check_destination
from ..io.terminal import printable
from .options import (
    DEFAULT_MODEL,
    DateColumnOption,
    FeedbackOption,
    GpuOption,
    GroupOption,
    ModelOption,
    OutputOption,
    ReleaseOption,
    ReviewBelowOption,
    RulesOption,
    ServiceDateOption,
    SettingOption,
    SheetOption,
    ThresholdOption,
    open_note_pipeline,
    read_service_date,
    read_setting,
)

# 1 is an error with no output, and 2 a wrong option.
_SOME_SKIPPED = 3
# Each process takes some hundred MB, so more are left to the user.
_DEFAULT_PROCESSES = 2


@dataclass
class _Tally:
    notes: int = 0
    mentions: int = 0
    coded: int = 0
    skipped: int = 0
    with_markup: int = 0
    has_omop_ids: bool = True
    notice: str | None = None

    def skip_unreadable(self, results: Iterator[Note | NclError]) -> Iterator[Note]:
        start = list(islice(results, 2))
        if len(start) == 1 and isinstance(start[0], NclError):
            raise NclError(printable(str(start[0])))
        for result in chain(start, results):
            if isinstance(result, NclError):
                self.skipped += 1
                _tell(f"Skipped: {result}")
            else:
                yield result

    def count(self, notes: Iterable[CodedNote]) -> Iterator[CodedNote]:
        for each in tqdm(notes, unit=" notes", leave=False, disable=None):
            self.notes += 1
            self.with_markup += each.note.had_markup
            self.mentions += len(each.mentions)
            self.coded += sum(mention.link.code is not None for mention in each.mentions)
            self.has_omop_ids &= is_omop_id(each.note.id)
            self.notice = each.encounter.notice if each.encounter else None
            yield each


def notes(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            readable=False,
            help="Text files, folders of .txt files, JSON lines or tables; - is standard input.",
        ),
    ],
    output: OutputOption = STANDARD_STREAM,
    output_format: Annotated[
        NoteFormat | None, typer.Option("--format", help="Default: by the suffix of --output, or jsonl.")
    ] = None,
    setting: SettingOption = None,
    group: GroupOption = None,
    column: Annotated[str | None, typer.Option(help="The column or key that holds the note. Default: text.")] = None,
    note_id: Annotated[
        str | None, typer.Option(help="The column or key of the note's id. Default: note_id, if there is one.")
    ] = None,
    patient_id: Annotated[
        str | None, typer.Option(help="The column or key of the patient's id. Default: patient_id, if there is one.")
    ] = None,
    sheet: SheetOption = None,
    formula_guard: Annotated[bool, typer.Option(help="Keep text that starts with = + - or @ as text in CSV.")] = True,
    date_column: DateColumnOption = None,
    date_of_service: ServiceDateOption = None,
    feedback: FeedbackOption = None,
    feedback_context: Annotated[
        int, typer.Option(min=0, max=100, help="Tokens on either side of a mention to keep in the store for reviewers.")
    ] = 0,
    rules: RulesOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
    threshold: ThresholdOption = None,
    review_below: ReviewBelowOption = None,
    gpu_id: GpuOption = -1,
    processes: Annotated[
        int | None,
        typer.Option(
            min=1, max=60, help="Code in this many processes. Default: 2, or 1 with a store, a GPU or one core."
        ),
    ] = None,
) -> None:
    """Find and code the diagnoses in clinical notes."""
    service_date = read_service_date(date_of_service)
    note_format, files, tally = choose_format(output_format, output), list_note_files(paths), _Tally()
    encounter = _encounter_setting(setting, note_format)
    if (groups := group_names(group or ())) and note_format not in GROUP_FORMATS:
        raise NclError(f"{note_format.value} output has no place for --group; write jsonl, csv, summary or encounter.")
    check_destination(output, [*files.paths, feedback] if feedback else files.paths)
    readable = tally.skip_unreadable(read_notes(files.paths, Fields(column, note_id, patient_id, date_column), sheet))
    first = next(readable, None)
    if first is None:
        raise NclError("No note could be read, so nothing was written; check the input.")
    open_pipeline = partial(
        _open_pipeline,
        model,
        feedback,
        feedback_context,
        gpu_id=gpu_id,
        rules=rules,
        encounter=encounter,
        release=release,
        threshold=threshold,
        review_below=review_below,
    )
    nlp = open_pipeline()
    linker: Any = nlp.get_pipe("ncl_linker")
    processes = processes or (1 if feedback or gpu_id >= 0 else min(_DEFAULT_PROCESSES, usable_cores()))
    chooser = ReleaseChooser(linker.ontology, service_date, is_fixed=release is not None)
    dated = (note._replace(release=chooser.choose(note.date_of_service)) for note in chain([first], readable))
    with closing(code_notes_in_processes(nlp, dated, open_pipeline, processes)) as coded:
        counted = tally.count(coded)
        write_notes(counted, output, note_format, linker._slot.bundle, guard_formulas=formula_guard, group_names=groups)
    if tally.notice:
        _tell(tally.notice)
    if files.left_out:
        _tell(f"Files in folders that were left out, as they do not end in .txt: {files.left_out:,}.")
    if tally.with_markup:
        _tell(f"Notes in HTML or RTF: {tally.with_markup:,}. Offsets count in the text that --format html shows.")
    if note_format is NoteFormat.omop and not tally.has_omop_ids:
        _tell("note_id is each note's place in the input; for OMOP's own ids, name a column of numbers with --note-id.")
    _tell(
        f"Notes: {tally.notes:,} coded, {tally.skipped:,} skipped. Mentions: {tally.mentions:,}, {tally.coded:,} with "
        f"a code of {linker.ontology.system}, {chooser.releases()}."
    )
    for warning in chooser.warnings("Notes"):
        _tell(warning)
    if tally.skipped:
        raise typer.Exit(_SOME_SKIPPED)


def _open_pipeline(model: str, feedback: Path | None, feedback_context: int, **settings: Any) -> Language:
    nlp = open_note_pipeline(model, **settings)
    linker: Any = nlp.get_pipe("ncl_linker")
    linker.use_feedback(feedback, context=feedback_context)
    return nlp


def _encounter_setting(typed: str | None, note_format: NoteFormat) -> str | None:
    """None for a format that shows no encounter, which is then not coded."""
    setting = read_setting(typed)
    if note_format in ENCOUNTER_FORMATS:
        return setting
    if typed is not None:
        raise NclError(f"--setting does not change {note_format.value} output; add --format encounter.")
    return None


def _tell(message: str) -> None:
    tqdm.write(printable(message), file=sys.stderr)
