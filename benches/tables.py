"""What a grouped sum over a large workbook costs, beside pandas and polars."""

import csv
import random
from functools import partial
from importlib import import_module
from pathlib import Path

from client import Client, scratch, serve
from documents import convert, reader_peak
from measure import alternate, compare, row, table

ROWS = 50_000
ROUNDS = 5
MAX_MIB = 200
NAME_COUNTS = {"지역": 17, "거래처": 2000, "품목": 300, "담당": 40}
HEADER = ["번호", "날짜", *NAME_COUNTS, "수량", "단가", "금액", "비고"]
SQL = "SELECT 지역, sum(금액) FROM t GROUP BY 1"


def make_ledger(folder: Path) -> Path:
    """LibreOffice saves it, so that it has shared strings and dates as a real one does."""
    chance = random.Random(1)
    with (folder / "ledger.csv").open("w") as file:
        lines = csv.writer(file)
        lines.writerow(HEADER)
        for number in range(ROWS):
            count, price = chance.randint(1, 99), chance.randint(1, 900) * 100
            day = f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            names = [f"{kind} {chance.randrange(most)}" for kind, most in NAME_COUNTS.items()]
            lines.writerow([number, day, *names, count, price, count * price, f"주문 {number}"])
    convert([folder / "ledger.csv"], "xlsx", folder, "--infilter=CSV:44,34,76")
    return folder / "ledger.xlsx"


def ours(client: Client, file: Path) -> dict[str, int]:
    return dict(client.call("query_table", path=file.name, sql=SQL)["rows"])


def with_pandas(file: Path) -> dict[str, int]:
    """The peers are imported here, since only this part of the benchmark installs them."""
    pandas = import_module("pandas")
    return dict(pandas.read_excel(file).groupby("지역")["금액"].sum().items())


def with_polars(file: Path) -> dict[str, int]:
    polars = import_module("polars")
    return dict(polars.read_excel(file).group_by("지역").agg(polars.col("금액").sum()).iter_rows())


def run(_corpus: Path) -> None:
    with scratch() as folder:
        file = make_ledger(folder)
        with serve([folder]) as client:
            query = partial(ours, client, file)
            table("Tables", "Work", "onputer", "Reference", "Ratio", "Target")
            work = f"A grouped sum over {ROWS:,} rows of ten cells"
            compare(work, "pandas", alternate(query, partial(with_pandas, file), ROUNDS), 0.25)
            compare(work, "polars", alternate(query, partial(with_polars, file), ROUNDS), None)
            mib = reader_peak(query)[0] // 1024
            row("The reader's peak", f"{mib} MiB", "", "", f"{MAX_MIB} MiB" + ("" if mib < MAX_MIB else ", **missed**"))
