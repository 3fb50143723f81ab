"""Routines that take arrays and return arrays. `jit` has the compiler options and the key of the disk cache.

Compiled by numba, and what calls them:

    moments             every step that needs class means or variances
    class_pairs         the joint panel's screen
    pair_errors         the errors between pairs of classes that a further marker would leave
    panel_growth        the joint panel's forward selection
    filters             the Mann-Whitney, PART and SAM filters
    imputation          the kNN imputer
    lasso               the LASSO ranker
    trees               the forest, the tree, Boruta and MCFS
    ripper              RIPPER
    smo                 every support vector machine
    forward_selection   the bags of RGLM
    wrappers, fuzzy     the wrappers' search, and the fuzzy neural network
    bits                the search for training samples' fingerprints
    network             walks and shared neighbours on a gene network

In plain NumPy, for steps and the study alike:

    arithmetic          quotients, standardising, cross-tables
    auc                 the area under the ROC curve
    softmax             softmax, balanced weights, multinomial regression
    lbfgs               the optimiser of that regression
    gaussian            class means under a pooled covariance
"""
