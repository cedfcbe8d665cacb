ALPHA = 3


def build():
    from sklearn.linear_model import Ridge

    return Ridge(ALPHA)


def last_move(bars):
    return bars["close"].diff()
