import tempfile

import pandas as pd
import pytest

import mobmrp_core as mm
from mobmrp_core.events import files
from mobmrp_core.inputs.files import Upload


def table(events, antennas=None, **settings):
    return mm.user_metrics(events, antennas, min_events_per_day=0, **settings).table


@pytest.fixture(scope="module")
def events(operator):
    return operator.events(16).query("user_id < 1_000_030").astype({"antenna": "str"})


@pytest.fixture(params=["streamed", "loaded"])
def either_size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(files, "HEAD_BYTES", 2000)


@pytest.mark.parametrize(
    "style", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%Y%m%d%H%M%S", "%d-%b-%Y %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S"]
)
def test_ways_to_write_a_time(events, operator, tmp_path, either_size, style):
    events.to_csv(tmp_path / "calls.csv.gz", index=False, date_format=style, sep=";")
    pd.testing.assert_frame_equal(table(tmp_path / "calls.csv.gz", operator.antennas), table(events, operator.antennas))


def test_titles_blank_rows_and_awkward_names(events, operator, tmp_path, either_size):
    name, path = "who\"; DROP 'x' {0}", tmp_path / "it's [1]*.csv"
    lines = events.rename(columns={"user_id": name}).to_csv(index=False).splitlines()
    path.write_text("\r\n".join(["\ufeffCalls", "", *lines[:200], ",,", lines[0], *lines[200:]]), newline="")
    result = mm.user_metrics(path, operator.antennas, min_events_per_day=0, columns={"user_id": name})
    pd.testing.assert_frame_equal(result.table, table(events, operator.antennas))
    assert result.funnel["records"][0] == len(events)


def test_a_line_break_inside_a_value(events, operator, tmp_path, either_size):
    remarks = ["two\nlines" if row == 500 else "" for row in range(len(events))]
    events.assign(remark=remarks).to_csv(tmp_path / "calls.csv", index=False)
    pd.testing.assert_frame_equal(table(tmp_path / "calls.csv", operator.antennas), table(events, operator.antennas))


def test_a_folder_of_differing_files(events, operator, tmp_path):
    events[:300].to_parquet(tmp_path / "a.parquet")
    events[300:600].astype({"user_id": float}).to_csv(tmp_path / "b.csv", index=False)
    events[600:].iloc[:, ::-1].to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "_SUCCESS").touch()
    pd.testing.assert_frame_equal(table(tmp_path, operator.antennas), table(events, operator.antennas))


def test_bandicoot_names_users_by_file(shared, tmp_path):
    for user in ("ana", "ben.2"):
        (tmp_path / f"{user}.csv").write_bytes((shared / "data/events/bandicoot_ego.csv").read_bytes())
    rows = table(tmp_path, shared / "data/events/bandicoot_antennas.csv", by="user")
    assert rows[["user_id", "events"]].to_numpy().tolist() == [["ana", 314], ["ben.2", 314]]


def test_flowkit_columns_and_ids_that_lost_their_zeros():
    calls = b"id,datetime,msisdn_counterpart,msisdn,location_id\n1,2016-01-01 23:10:00+05:45,8,007,012\n"
    cells = pd.DataFrame({"id": [12], "site_id": [3], "longitude": [85.3], "latitude": [27.7]})
    users = pd.DataFrame({"msisdn": [7], "sex": ["F"]})
    row = table(Upload("calls.csv", calls), cells, users=users, time_zone="Asia/Kathmandu").iloc[0]
    assert (row["user_id"], row["home_lat"], row["gender"], row["day_type"]) == ("007", 27.7, "F", "weekday")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("u,2016-02-30 10:00,1,1", "column 'time': '2016-02-30 10:00'"),
        ("u,2016-05-02 25:00,1,1", "column 'time': '2016-05-02 25:00'"),
        ("u,2016-05-02 10:00,6300000,1", "column 'lat': '6300000'"),
    ],
)
def test_unreadable_values_stop_or_are_counted(either_size, row, message):
    upload = Upload("calls.csv", ("user,time,lat,lon\n" + "u,2016-05-02 22:00,1,1\n" * 200 + row).encode())
    with pytest.raises(mm.InputError, match=f"calls.csv, {message}"):
        table(upload)
    assert mm.user_metrics(upload, skip_unreadable=True).funnel["records_removed"].sum() == 1


def test_an_antenna_in_two_places_is_refused(events):
    antennas = pd.DataFrame({"antenna": ["S0001", "S0001"], "lat": [1, 2], "lon": 1})
    with pytest.raises(mm.InputError, match=r"row 2.*another position"):
        table(events, antennas)


def test_uploads_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert len(table(Upload("../calls.csv", b"user,time,lat,lon\nu,2016-05-02 22:00,1,1\n"))) == 1
    with pytest.raises(mm.InputError, match="time of day"):
        table(Upload("calls.csv", b"user,time,lat,lon\nu,2016-05-02,1,1\n"))
    assert not list(tmp_path.iterdir())
