import pytest

from sigssm import InputError
from sigssm.data.names import from_names, from_pattern


def described(design):
    columns = design.conditions, [f"{time:g}" for time in design.times], design.replicates
    rows = zip(*filter(None, columns), strict=True)
    return " ".join(map("/".join, rows)) + f" {design.time_unit}" * bool(design.time_unit)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("wt_0_r1|wt_15_r2|WT_0_R2", "wt/0/1 wt/15/2 WT/0/2"),
        ("T0_Rep1|T6_Rep1|T6_rep02", "0/1 6/1 6/2"),
        ("0|15min|1hour|6hours|1h30min", "0 15 60 360 90 min"),
        ("0h|0.5h|0,75 h|1p5hr|2d", "0 0.5 0.75 1.5 48 h"),
        ("15|15|30|30|0.1", "15 15 30 30 0.1"),
        ("X0|X0.5|X10", "0 0.5 10"),
        ("wt_-10min|wt-10min", "wt/-10 wt/10 min"),
        ("day0_A|Day 3_A|day3_B", "0/A 3/A 3/B d"),
        ("D0|D7|D14", "0 7 14 d"),
        ("ZT0|ZT4", "0 4"),
        ("H1_0h|H1_6h|H9_0h|H9_6h", "H1/0 H1/6 H9/0 H9/6 h"),
        ("W303_0|W303_5|BY4741_0|BY4741_5", "W303/0 W303/5 BY4741/0 BY4741/5"),
        ("mouse1_day0|mouse1_day3|mouse2_day3", "0/1 3/1 3/2 d"),
        ("cdc5_day0|cdc5_day3", "cdc5/0 cdc5/3 d"),
        ("wt1_0h|wt2_0h|wt1_2h|ko1_0h|ko2_2h", "wt/0/1 wt/0/2 wt/2/1 ko/0/1 ko/2/2 h"),
        ("0h_2|0h_3|2h_2", "0/2 0/3 2/2 h"),
        ("0h|0h_2|2h|2h_2", "0/1 0/2 2/1 2/2 h"),
        ("T0_2|T0_3|T5_2", "0/2 0/3 5/2"),
        ("0:00:00|0:30:00|1:00:00", "0 30 60 min"),
        ("R1_0h|R1_2h|S_0h|S_2h", "R1/0 R1/2 S/0 S/2 h"),
        ("0hA|0hB|2hA", "0/A 0/B 2/A h"),
        ("0h_1_n|0h_2_n|2h_1_n", "n/0/1 n/0/2 n/2/1 h"),
        ("0h_1Aligned.out.bam|0h_2Aligned.out.bam|2h_1_S3_R1_001", "0/1 0/2 2/1 h"),
        ("R848_0h|R848_2h|LPS_0h|LPS_2h", "R848/0 R848/2 LPS/0 LPS/2 h"),
        ("0h_-N|2h_-N|p53-/-_0h|p53-/-_2h", "-N/0 -N/2 p53-/-/0 p53-/-/2 h"),
        ("E10.5_r1|E12.5_r1", "10.5/1 12.5/1"),
        ("0'|30'|45m|1h", "0 30 45 60 min"),
        ("T47D_5mM_0h|T47D_5mM_2h", "T47D_5mM/0 T47D_5mM/2 h"),
        ("8weeks_0h|8weeks_2h", "8weeks/0 8weeks/2 h"),
        ("wt_0_1|wt_0_2|wt_15_1|wt_15_2", "wt/0/1 wt/0/2 wt/15/1 wt/15/2"),
        (
            "dose_10_0h|dose_10_2h|dose_50_0h|dose_50_2h",
            "dose_10/0 dose_10/2 dose_50/0 dose_50/2 h",
        ),
        ("0h|0h.1|2h|2h.1", "0/1 0/2 2/1 2/2 h"),
        ("wt.0h.r1|wt.2h.r1", "wt/0/1 wt/2/1 h"),
        ("wt-0h-rep1|wt-2h-rep1", "wt/0/1 wt/2/1 h"),
        ("WT0hRep1|WT2hRep1", "WT/0/1 WT/2/1 h"),
        ("wt0|wt15|ko0|ko15", "wt/0 wt/15 ko/0 ko/15"),
        ("cdc28_0|cdc28_10", "cdc28/0 cdc28/10"),
        ("heat_5|heat_10|heat_20", "heat/5 heat/10 heat/20"),
        ("a_1_r1|a_2_r1|a_3_r1", "a/1/1 a/2/1 a/3/1"),
        ("S1_wt_0h|S2_wt_0h|S3_wt_2h", "wt/0 wt/0 wt/2 h"),
        ("/bam/wt_0h_r1.bam|/bam/wt_2h_r1.bam", "wt/0/1 wt/2/1 h"),
        ("0h_1/quant.sf|0h_2/ FPKM|2h_1/", "0/1 0/2 2/1 h"),
        ("ctl_0h|drug_2h|drug_4h", "ctl/0 drug/2 drug/4 h"),
        (
            "Liver, 6 hours, biological replicate 2|Liver, 1 day, biological rep 1",
            "Liver/6/2 Liver/24/1 h",
        ),
    ],
)
def test_names_with_one_reading(names, expected):
    assert described(from_names(names.split("|"))) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("sample_0|sample_1|sample_2", "not plainly times"),
        ("GSM101|GSM105|GSM230", "not plainly times"),
        ("wt_1|wt_2|ko_1|ko_2", "not plainly times"),
        ("a_1_1|a_1_2|a_2_1|a_2_2", "not plainly times"),
        ("a_10_0|a_10_30|a_50_0|a_50_30", "may be 50 or 30"),
        ("day1_0h|day1_6h|day2_0h|day2_6h", "may be 0h or day1"),
        ("0|0.1|15|15.1", "number a replicate"),
        ("wt.0.1|wt.0.2|wt.15.1|wt.15.2", "number a replicate"),
        ("cdc15.10min|cdc15.30min", "decimal point or a separator"),
        ("0_5h|1h|2h", "decimal point or a separator"),
        ("control|15min|30min", "'control' holds no time"),
        ("0|15|1h", "'15' holds no time with a unit"),
        ("H1_0|H1_30|H9_0|H9_30", "may be H9 or 30"),
        ("M1_0h|M1_6h|M2_0h|M2_6h", "M2 may be a replicate or a condition"),
        ("0h_10|0h_50|6h_10|6h_50", "50 may be a replicate or a condition"),
        ("0h_mean|0h_sd|6h_mean|6h_sd", "statistic"),
        ("0h|05h|1h", "decimal point"),
        ("2024-01-01|2024-01-02|2024-01-05", "holds no time"),
        ("about 0|0|15|15", "no plain time"),
        ("3_day_1|3_day_2|7_day_1|7_day_2", "may be day_2 or 7"),
        ("a_1h|b_2h|c_3h", "no series"),
    ],
)
def test_names_with_none_or_two(names, message):
    with pytest.raises(InputError, match=message):
        from_names(names.split("|"))


def test_patterns():
    repeats = from_pattern(["0", "0.1", "15", "15.1"], "{time}.{replicate}")
    assert described(repeats) == "0/0 0/1 15/0 15/1"
    names, pattern = ["x_a_10_1h", "y_a_50_30min"], "*_{condition}_{condition}_{time}"
    assert described(from_pattern(names, pattern)) == "a_10/60 a_50/30 min"
    with pytest.raises(InputError, match="'b' does not fit"):
        from_pattern(["b"], "a{time}")
