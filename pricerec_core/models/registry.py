"""The models that `pricerec fit --model` knows, and that the contract tests run on."""

#: Each is a name that the package exports.
MODELS = [
    "ItemPop",
    "BPRMF",
    "FM",
    "PUP",
    "BiasedPUP",
    "PaDQ",
    "DeepFM",
    "GCMC",
    "NGCF",
    "LightGCN",
    "ItemKNN",
    "RP3beta",
    "EASE",
    "PriceBlend",
    "UserMean",
    "ItemMean",
    "PMF",
    "BiasedMF",
    "LLORMA",
    "CPMF",
    "RatingFM",
    "CoMF",
    "EARP",
]
