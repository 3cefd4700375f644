"""The comparison's report."""

from collections.abc import Mapping

from labctl.domain.models import Comparison
from labctl.operations.comparison import figures
from labctl.operations.report.figures import convergence
from labctl.operations.report.templates import fill, plot
from labctl.operations.sample import Sample
from labctl.predict.features import Values
from labctl.predict.training import Fit


def render(comparison: Comparison, sample: Sample, fit: Fit, predicted: Mapping[str, Values]) -> str:
    """`predicted` holds each algorithm's Qf for the test points."""
    training, test = sample.table[~fit.held_out], sample.table[fit.held_out]
    true, ours = sample.qf[fit.held_out], fit.predicted[fit.held_out]
    sections = {
        "The data": {
            "Signals in the training set": figures.signal_counts(training),
            "Signals in the test set": figures.signal_counts(test),
            "Settings in the training set": figures.settings(training),
            "Settings in the test set": figures.settings(test),
        },
        "NRBO-XGBoost": {
            "The search's convergence": convergence(fit.convergence),
            "Predicted and true Qf": figures.point_by_point(true, ours),
            "The error of each test point": figures.errors(true, ours),
            "The errors' distribution": figures.error_histogram(true, ours),
        },
        "Each algorithm on the test set": {name: figures.regression(true, qf) for name, qf in predicted.items()}
        | {"Mean errors": figures.mean_errors({result.name: result.mae for result in comparison.algorithms})},
    }
    plots = {title: {caption: plot(axes) for caption, axes in drawn.items()} for title, drawn in sections.items()}
    return fill("comparison/comparison.html", comparison=comparison, sections=plots)
