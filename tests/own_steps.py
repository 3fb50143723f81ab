"""Steps as a user would write them."""

import numpy as np

import fewmark


class Centre(fewmark.Transform):
    """Subtracts each sample's mean, and so reads the whole profile."""

    def apply(self, X):
        means = np.asarray(X).mean(axis=1, keepdims=True)
        return X.map(lambda block, _: block - means)


class Wrapped(fewmark.Classifier):
    """Holds a built-in classifier, and reads its fitted attributes."""

    def _fit(self, X, y):
        self.inner_ = fewmark.LogisticClassifier().fit(X, y)

    def _predict_proba(self, X):
        odds = np.exp(X @ self.inner_.coef_.T + self.inner_.intercept_)
        return odds / odds.sum(axis=1, keepdims=True)


fewmark.register("centre", Centre)
fewmark.register("wrapped", Wrapped)
