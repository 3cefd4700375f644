"""Tables of results whose true Qf is known."""

import itertools

import numpy as np

HEADER = "I,delta_f (MHz),overlap (MHz),ISR,Qf"


def truth(code, delta_f_mhz, isr_db):
    return round(1 / (1 + np.exp((isr_db - 15 - 3 * code - (delta_f_mhz / 200) ** 2) / 5)), 4)


def rows(levels):
    settings = itertools.product((0, 1), range(-400, 401, 100), levels)
    return [(code, mhz, 100 * code, isr, truth(code, mhz, isr)) for code, mhz, isr in settings]


def table(folder, lines, header=HEADER, name="results.csv"):
    (folder / name).write_text("\n".join([header, *(",".join(map(str, line)) for line in lines)]))
    return folder / name


def imported(client, path, **options):
    return client.wait(client.import_results(path, retrain=False, **options))
