"""Read the corpus, split it once, and build every condition inside that split."""

from dissensus.console import say
from dissensus.corpus.splitting import split_corpus
from dissensus.errors import InputError, listing, located
from dissensus.hashing import digest, file_digest, table_digest
from dissensus.studies.building import build, read_study_corpus
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated, settings_key, source_key
from dissensus.tracking.curating import store_curation
from dissensus.tracking.records import Run
from dissensus.tracking.splits import read_record, save_record, split_file
from dissensus.tracking.store import Store
from dissensus.version import code_digest


def curate(plan: Plan, store: Store) -> Curated:
    study, source = plan.study, source_key(plan.study)
    saved = split_file(store, study.split.draw)

    def reading() -> str:
        """The same code need not read the same bytes again under the same study file and split."""
        settings = study.model_dump(mode="json"), settings_key(study)
        return digest(source, *settings, code_digest(), saved.exists() and file_digest(saved))

    run = (store.first(step="curate", reading=reading()) if source else None) or _curation(plan, store)
    store.mark_used(run.id, **({"source": source, "reading": reading()} if source else {}))

    curated = Curated(store, study, run)
    summary = curated.summary
    say(
        f"{summary['name']}{' (simulated data)' if summary['simulated'] else ''}: "
        f"{run.metrics['items']:,.0f} items"
    )
    for line in [
        *(f"left out: {count:,} ({why})" for why, count in summary["dropped"].items()),
        *summary["notes"],
    ]:
        say(f"  {line}")
    for name, described in summary["conditions"].items():
        sizes = described["sizes"].values()
        say(f"  {name}: {sum(sizes):,} items ({' / '.join(f'{size:,}' for size in sizes)})")
    _check_class_names(plan, {name: about["classes"] for name, about in summary["conditions"].items()})
    return curated


def _curation(plan: Plan, store: Store) -> Run:
    """The stored one for this content and split, made if there is none."""
    study = plan.study
    corpus, subgroups = read_study_corpus(plan)
    tables = [corpus.items, corpus.votes] + ([] if corpus.annotators is None else [corpus.annotators])
    fingerprint = digest([table_digest(table) for table in tables], corpus.classes)
    key = digest(fingerprint, corpus.name, corpus.dropped, settings_key(study))
    if subgroups is not None and study.subgroups:
        key = digest(key, study.subgroups.columns, table_digest(subgroups))
    if any(condition.rationales for condition in study.conditions.values()):
        key = digest(key, corpus.rationales)
    record = read_record(store, study.split, corpus.own_ids)
    split = split_corpus(corpus, study.split, record)
    parts = digest(table_digest(split.corpus.items.filter(["item_id", "split", "group"])), split.notes)
    tags = {"step": "curate", "key": key, "draw": study.split.draw, "parts": parts}
    if (run := store.first(**tags)) is None:
        built = build(plan, split.corpus)
        tags |= {"settings": settings_key(study), "corpus": corpus.name}
        tags["simulated"] = str(corpus.simulated).lower()
        with store.start(f"curate {corpus.name}", tags) as run_id:
            facts = {"fingerprint": fingerprint, **built.facts}
            store_curation(store, run_id, study, split, built.conditions, subgroups, facts)
        run = store.get(run_id)
    if len(split.record):
        save_record(store, study.split.draw, split.record)
        dealt = f"{split.new:,} new items are dealt, and the others keep their parts" if split.new else "kept"
        say(f"Split: {dealt if len(record) else 'drawn'} ({split_file(store, study.split.draw)})")
    return run


def _check_class_names(plan: Plan, classes: dict[str, list[str]]) -> None:
    """Those that the study's other keys name. `classes` are each condition's."""
    study, tasks = plan.study, " or ".join(dict.fromkeys(map(listing, classes.values())))
    with located(plan.source):
        for condition, names in classes.items():
            study.objective_of(condition, names)
        if study.decision and not any(map(study.decision_among, classes.values())):
            raise InputError(
                f"decision.class must name a class of a task ({tasks}); got {study.decision.label}."
            )
        if (boundary := study.report.boundary) and not any(
            map(study.report.boundary_among, classes.values())
        ):
            raise InputError(
                f"report.boundary must name two classes of one task ({tasks}); got {listing(boundary)}."
            )
