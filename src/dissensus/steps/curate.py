"""Read the corpus, split it once, and build every condition inside that split."""

from dissensus.console import say
from dissensus.errors import InputError, listing, located
from dissensus.hashing import digest, table_digest
from dissensus.studies.building import build, read_study_corpus
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated, settings_key, source_key
from dissensus.tracking.curating import store_curation
from dissensus.tracking.records import Run
from dissensus.tracking.store import Store
from dissensus.version import code_digest


def curate(plan: Plan, store: Store) -> Curated:
    study, source = plan.study, source_key(plan.study)
    # The same code need not read the same bytes again under the same study file.
    reading = digest(source, study.model_dump(mode="json"), settings_key(study), code_digest())
    run = (store.first(step="curate", reading=reading) if source else None) or _curation(plan, store)
    store.mark_used(run.id, **({"source": source, "reading": reading} if source else {}))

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
    """The stored one for this content, made if there is none."""
    study = plan.study
    corpus, subgroups = read_study_corpus(plan)
    tables = [corpus.items, corpus.votes] + ([] if corpus.annotators is None else [corpus.annotators])
    fingerprint = digest([table_digest(table) for table in tables], corpus.classes)
    key = digest(fingerprint, corpus.name, corpus.dropped, settings_key(study))
    if subgroups is not None and study.subgroups:
        key = digest(key, study.subgroups.columns, table_digest(subgroups))
    if any(condition.rationales for condition in study.conditions.values()):
        key = digest(key, corpus.rationales)
    if run := store.first(step="curate", key=key):
        return run
    built = build(plan, corpus)
    tags = {"step": "curate", "key": key, "settings": settings_key(study), "corpus": corpus.name}
    with store.start(f"curate {corpus.name}", {**tags, "simulated": str(corpus.simulated).lower()}) as run_id:
        facts = {"fingerprint": fingerprint, **built.facts}
        store_curation(store, run_id, study, built.corpus, built.conditions, subgroups, facts)
    return store.get(run_id)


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
