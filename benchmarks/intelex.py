"""The forest of scikit-learn-intelex."""

from benchmarks.harness import Unavailable


def intelex_forest(**settings):
    """At 32 bins, its fastest setting, and held to one thread."""
    try:
        from sklearnex.ensemble import RandomForestClassifier
    except ImportError as error:
        raise Unavailable("needs scikit-learn-intelex (pip install scikit-learn-intelex packaging)") from error
    return RandomForestClassifier(max_bins=32, n_jobs=1, **settings)
