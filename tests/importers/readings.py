def points(series):
    return list(zip(series.samples["x"], series.samples["count"]))


def only(reading):
    (series,) = reading.series
    return series


def by_name(reading):
    return {series.name: points(series) for series in reading.series}
