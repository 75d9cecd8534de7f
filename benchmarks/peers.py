"""Other libraries, timed in an environment of their own. Loading the data is outside the clock."""

import numpy as np

from benchmarks.probe import seconds


def surprise_fit(file: str) -> dict[str, float]:
    from surprise import SVD, Dataset, Reader, accuracy

    train, test = (
        [(int(user), int(item), rating) for user, item, rating, _ in np.load(file)[part].tolist()]
        for part in ("train", "test")
    )
    trainset = Dataset(Reader(rating_scale=(1, 5))).construct_trainset([(*row, None) for row in train])
    model = SVD(n_factors=10, random_state=0)
    return {"seconds": seconds(lambda: model.fit(trainset), 3), "rmse": accuracy.rmse(model.test(test), verbose=False)}
