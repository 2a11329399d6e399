"""The evaluation of one fitted model, as any worker can do it."""

import json
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dissensus.corpus.dataset import Inputs
from dissensus.models.base import Callback
from dissensus.models.cascade import CascadeModel
from dissensus.serving.packaging import read_mlflow_model, write_mlflow_model
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.decisions import OperatingPoint
from dissensus.stats.scores import as_metrics, evaluate
from dissensus.steps.answers import HeldOutAnswers, HeldOutItems
from dissensus.tuning.task import Files, read_files, write_files

ARTIFACTS, MODEL = "artifacts", "model"  # the folders that it writes


@dataclass(frozen=True)
class Evaluated:
    score: Estimate  # of the objective, on test
    metrics: dict[str, float]
    tags: dict[str, str]
    point: OperatingPoint | None
    files: Files = field(default_factory=dict)  # from another machine


@dataclass(frozen=True, eq=False)
class EvaluationTask:
    fitted: Path | Files  # an MLflow model
    out: Path | None  # None for another machine
    held: HeldOutItems
    model_tags: dict[str, object]
    jurors: dict[str, dict] | None
    first_seed: bool
    gpu: bool

    def run(self, callback: Callback) -> Evaluated:
        if isinstance(self.fitted, Path):
            assert self.out is not None
            return self._evaluate(self.fitted, self.out)
        with TemporaryDirectory() as fitted, TemporaryDirectory() as out:
            write_files(self.fitted, Path(fitted))
            return replace(self._evaluate(Path(fitted), Path(out)), files=read_files(Path(out), "**/*"))

    def _evaluate(self, fitted: Path, out: Path) -> Evaluated:
        answers = HeldOutAnswers(read_mlflow_model(fitted).model, self.held)
        scores, predictor = evaluate(answers.on_test), answers.predictor
        (out / ARTIFACTS).mkdir()
        self._write_files(answers, scores, out / ARTIFACTS)
        write_mlflow_model(predictor, out / MODEL, self.model_tags)
        metrics = as_metrics("val", evaluate(answers.on_validation))
        metrics |= as_metrics("test", scores) | predictor.model.own_metrics
        metrics |= cut._asdict() if (cut := predictor.model.cut(answers.items)) else {}
        metrics |= {
            "temperature": predictor.rule.calibration.temperature,
            "predict_seconds": answers.seconds,
            "items_per_second": len(answers.items) / answers.seconds,
        }
        # A cascade's members may have been timed on other workers.
        if isinstance(model := predictor.model, CascadeModel):
            for name, member in zip(("cheap", "costly"), model.members.values(), strict=True):
                started = time.perf_counter()
                member.predict_proba(Inputs(self.held.table, text_fields=member.setup.text_fields))
                metrics[f"{name}_per_second"] = len(self.held.table) / (time.perf_counter() - started)
        tags, point = {"device": predictor.model.device}, predictor.rule.point
        tags |= {"cross_fitted": "true"} if answers.cross_fitted else {}
        tags |= {"operating_point": json.dumps(asdict(point))} if point else {}
        return Evaluated(scores[self.held.objective], metrics, tags, point)

    def _write_files(self, answers: HeldOutAnswers, scores: dict[str, Estimate], folder: Path) -> None:
        from dissensus.render.diagnostics import (
            confusion_figure,
            precision_recall_figure,
            reliability_diagram,
        )
        from dissensus.render.plotting import marked, save

        setup, matrix = answers.predictor.model.setup, answers.on_test.confusion
        named = {key: value._asdict() for key, value in scores.items()}
        details = {"scores": named, "classes": setup.classes, "confusion": matrix.tolist()}
        (folder / "test.json").write_text(json.dumps(details, indent=1))
        for name, figure in {
            "confusion_matrix": confusion_figure(matrix, setup.classes),
            "reliability": reliability_diagram(answers.on_test),
            "precision_recall": precision_recall_figure(answers.on_test),
        }.items():
            save(marked(figure, self.model_tags["simulated"] == "true"), folder / f"{name}.png")
        answers.table().to_parquet(folder / "predictions.parquet", index=False)
        if answers.cross_fitted:
            answers.validation_table().to_parquet(folder / "cross_fitted.parquet", index=False)
        if setup.columns and self.first_seed:
            answers.permuted().to_parquet(folder / "permuted.parquet", index=False)
        if self.jurors:
            answers.verdicts(self.jurors).to_parquet(folder / "juries.parquet", index=False)
