"""Figures from the PUP paper's tables (Zheng et al., ICDE 2020), to show beside ours."""

import pandas as pd

METRICS = ["recall@50", "ndcg@50", "recall@100", "ndcg@100"]


def _table(columns: list[str], rows: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


TABLE_I = _table(
    ["users", "items", "categories", "interactions"],
    {"Yelp (paper)": [20637, 18907, 89, 505785], "Beibei (paper)": [52767, 39303, 110, 677065]},
)
TABLE_II = pd.DataFrame.from_dict(
    {
        "ItemPop": [0.0401, 0.0182, 0.0660, 0.0247, 0.0087, 0.0027, 0.0175, 0.0046],
        "BPR-MF": [0.1621, 0.0767, 0.2538, 0.1000, 0.0256, 0.0103, 0.0379, 0.0129],
        "PaDQ": [0.1241, 0.0572, 0.2000, 0.0767, 0.0131, 0.0056, 0.0186, 0.0068],
        "FM": [0.1635, 0.0771, 0.2538, 0.1001, 0.0259, 0.0104, 0.0384, 0.0130],
        "DeepFM": [0.1644, 0.0769, 0.2545, 0.0998, 0.0255, 0.0090, 0.0400, 0.0122],
        "GC-MC": [0.1670, 0.0770, 0.2621, 0.1011, 0.0231, 0.0100, 0.0343, 0.0124],
        "NGCF": [0.1679, 0.0769, 0.2619, 0.1008, 0.0256, 0.0107, 0.0383, 0.0134],
        "PUP": [0.1765, 0.0816, 0.2715, 0.1058, 0.0266, 0.0113, 0.0403, 0.0142],
    },
    orient="index",
).set_axis(pd.MultiIndex.from_product([["Yelp (paper)", "Beibei (paper)"], METRICS]), axis=1)
TABLE_III = _table(
    METRICS,
    {
        "PUP w/o c,p": [0.0726, 0.0211, 0.1155, 0.0285],
        "PUP w/ c": [0.0633, 0.0222, 0.0944, 0.0276],
        "PUP w/ p": [0.0854, 0.0277, 0.1275, 0.0350],
        "PUP": [0.0890, 0.0293, 0.1336, 0.0370],
    },
)
TABLE_IV = _table(METRICS, {"uniform": [0.0807, 0.0264, 0.1192, 0.0331], "rank": [0.0885, 0.0294, 0.1313, 0.0368]})
TABLE_V = pd.Series({"16/48": 0.1460, "32/32": 0.1689, "48/16": 0.1757, "56/8": 0.1765, "60/4": 0.1745})
TABLE_VI = _table(["DeepFM", "PUP"], {"consistent": [0.0091, 0.0129], "inconsistent": [0.0085, 0.0086]})
