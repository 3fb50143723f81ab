"""Made-up IDAT files, manifests and pileups, laid out as the real ones are."""

import gzip
import struct
from dataclasses import dataclass

import numpy as np
import pandas as pd

CONTROLS = ["NEGATIVE"] * 60 + ["NORM_A", "NORM_T", "NORM_C", "NORM_G"] * 4 + ["BISULFITE CONVERSION II"] * 2


def probe_ids(count):
    return [f"cg{90_000_000 + number}" for number in range(count)]


def idat_bytes(addresses, means, barcode="200000000001", position="R01C01"):
    count = len(addresses)
    fields = {
        1000: struct.pack("<i", count),
        102: np.asarray(addresses, "<u4").tobytes(),
        103: np.full(count, 50, "<u2").tobytes(),
        104: np.asarray(means, "<u2").tobytes(),
        107: np.full(count, 9, "u1").tobytes(),
        402: bytes([len(barcode)]) + barcode.encode(),
        404: bytes([len(position)]) + position.encode(),
        300: struct.pack("<i", 1) + b"\x04Scan" * 5,
    }
    starts = 16 + 10 * len(fields) + np.cumsum([0, *map(len, fields.values())])
    index = b"".join(struct.pack("<HQ", code, start) for code, start in zip(fields, starts, strict=False))
    return b"IDAT" + struct.pack("<qi", 3, len(fields)) + index + b"".join(fields.values())


@dataclass
class MadeUpArray:
    """A third of the probes are type I. The red dye is half as bright again as the green."""

    ids: list
    seed: int = 0

    def __post_init__(self):
        count = len(self.ids)
        addresses = np.random.default_rng(self.seed).choice(10**7, 2 * count + len(CONTROLS), replace=False) + 10**7
        self.first, self.second, self.controls = np.split(addresses, [count, 2 * count])
        self.colours = np.resize(["Grn", "", "", "Red", "", ""], count)

    def illumina(self, path):
        rows = [
            f"{name},{name.split('_')[0]},{first},ACGT,{second if colour else ''},{'I' if colour else 'II'},{colour},"
            for name, first, second, colour in zip(self.ids, self.first, self.second, self.colours, strict=True)
        ]
        controls = [f"{address},{kind},Red,{kind} 1,,,," for address, kind in zip(self.controls, CONTROLS, strict=True)]
        header = "IlmnID,Name,AddressA_ID,AlleleA_ProbeSeq,AddressB_ID,Infinium_Design_Type,Color_Channel,CHR"
        top = ["Illumina, Inc.,,,,,,", "[Heading],,,,,,,", "Assay Format,Infinium 2,,,,,,", "[Assay],,,,,,,"]
        path.write_text("\r\n".join([*top, header, *rows, "[Controls],,,,,,,", *controls, ""]))
        return path

    def sesame(self, path):
        rows = [
            f"{name}\t{second if colour else 'NA'}\t{first}\t{colour[:1] or 2}"
            for name, first, second, colour in zip(self.ids, self.first, self.second, self.colours, strict=True)
        ]
        controls = [f"ctl_{address}\tNA\t{address}\t2" for address in self.controls]
        path.write_text("\n".join(["Probe_ID\tM\tU\tcol", *rows, *controls, ""]))
        return path

    def scan(self, betas, seed=0, brightness=9000, converted=True):
        """The green and the red intensities by address. `brightness` may differ by probe."""
        methylated, unmethylated = brightness * betas, brightness * (1 - betas)
        is_green, is_red, is_both = (self.colours == colour for colour in ("Grn", "Red", ""))
        kinds = np.array(CONTROLS)
        conversion = np.char.startswith(kinds, "BISULFITE")
        green_controls = np.isin(kinds, ["NORM_C", "NORM_G"]) | (conversion & (not converted))
        red_controls = np.isin(kinds, ["NORM_A", "NORM_T"]) | (conversion & converted)
        green = np.r_[unmethylated * is_green + methylated * is_both, methylated * is_green, 5000 * green_controls]
        red = 1.5 * np.r_[unmethylated * ~is_green, methylated * is_red, 5000 * red_controls]
        light = np.c_[green, red] + np.random.default_rng(seed).normal([200, 350], [30, 50], (len(green), 2))
        frame = pd.DataFrame(light.round().astype(int), np.r_[self.first, self.second, self.controls], ["Grn", "Red"])
        return frame.drop(self.second[is_both]).sort_index()

    def write(self, folder, name, betas, zipped=False, **options):
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for colour, means in self.scan(betas, **options).items():
            content = idat_bytes(means.index, means)
            paths.append(folder / f"{name}_{colour}.idat{'.gz' * zipped}")
            paths[-1].write_bytes(gzip.compress(content) if zipped else content)
        return paths


def places(ids):
    """An annotation that spreads the probes over four chromosomes."""
    numbers = np.arange(len(ids))
    return pd.DataFrame({"probe": ids, "chr": numbers % 4 + 1, "pos": 1000 + 300 * numbers})


def bed_methyl_line(chromosome, start, strand, depth, modified, code="m", width=1):
    percent = f"{100 * modified / depth:.2f}"
    start_and_end = f"{start}\t{start + width}"
    counts = f"{depth}\t{percent}\t{modified}\t{depth - modified}\t0\t0\t0\t0\t0"
    return f"chr{chromosome}\t{start_and_end}\t{code}\t{depth}\t{strand}\t{start_and_end}\t255,0,0\t{counts}\n"


def write_pileup(path, annotation, depths, modified):
    """bedMethyl with the strands joined."""
    rows = zip(annotation["chr"], annotation["pos"], depths, modified, strict=True)
    path.write_text("".join(bed_methyl_line(chromosome, pos - 1, ".", n, k) for chromosome, pos, n, k in rows if n))
    return path
