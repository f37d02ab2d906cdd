import pytest

from shillwatch.models.errors import UserError

HEADERS = [
    "Review ID,USER-ID,product id,Star Rating,Review Date,Review_Body",
    "reviewId,userName,appId,score,at,content",
    "id,customer_id,asin,Rating (1-5),created_at,comment",
    "comment_id,user,business_id,star,comment_at,Review",
    "评论编号,用户名,商品编号,评分,评论时间,评论内容",
    "评价ID,买家昵称,店铺名称,星级,日期,内容",
]


def fields(reading):
    return {use.field: use.column for use in reading.columns}


@pytest.mark.parametrize("header", HEADERS)
def test_usual_names(header, read, rows, as_csv, clean):
    reading = read(f"{header}\n{as_csv(rows[1:])}")
    assert reading.events.equals(clean)
    assert list(fields(reading).values()) == header.split(",")


def test_the_surer_name_wins(read):
    reading = read(
        "reviewerName,reviewerID,reviewTime,unixReviewTime,VisitDate,summary,reviewText\n"
        'Ann,u7,"05 3, 2024",1714724100,May 2024,Nice,Warm bread'
    )
    assert fields(reading) == {
        "user_id": "reviewerID",
        "time": "unixReviewTime",
        "title": "summary",
        "text": "reviewText",
    }


def test_an_empty_column_gives_way(read):
    assert fields(read("review_text,comment,time\n,Warm bread,")) == {"text": "comment"}


def test_two_columns_for_one_field_are_both_named(read):
    dump = "body,comment\nWarm bread,Thanks for coming"
    with pytest.raises(UserError, match=r"`body` and `comment` could be `text`.*--column text=2"):
        read(dump)
    for choice in ("2", "comment", "COMMENT"):
        assert read(dump, columns={"text": choice}).events["text"][0] == "Thanks for coming"


@pytest.mark.parametrize(
    ("dump", "both"),
    [
        ("name,text\nAnn,Warm bread", "`name` could be `user_id` or `product_id`"),
        ("user,review\nann,4\nbo,5", "`review` has counts.*--column rating=2"),
    ],
)
def test_one_column_for_two_fields_names_both(dump, both, read):
    with pytest.raises(UserError, match=both):
        read(dump)


def test_a_field_can_be_ignored(read, rows, as_csv):
    reading = read(as_csv(rows), columns={"user_id": "none"})
    assert reading.events["user_id"].count() == 0


@pytest.mark.parametrize("wanted", ["7", "0", "remarks"])
def test_an_option_that_fits_no_column(wanted, read, rows, as_csv):
    with pytest.raises(UserError, match=r"fits no column\. The columns are 1: `review_id`"):
        read(as_csv(rows), columns={"text": wanted})


def test_no_header(read, rows, as_csv, clean):
    with pytest.raises(UserError, match=r"first row is 1: `a1`, 2: `ann`.*--column"):
        read(as_csv(rows[1:]))
    numbers = {field: str(number) for number, field in enumerate(rows[0], 1)}
    assert read(as_csv(rows[1:]), columns=numbers).events.equals(clean)
    foreign = ["Nr", "Gast", "Haus", "Note", "Wann", "Meinung"]
    assert read(as_csv([foreign, *rows[1:]]), columns=numbers).events.equals(clean)
    names = dict(zip(rows[0], foreign, strict=True))
    assert read(as_csv([["Mai"], foreign, *rows[1:]]), columns=names).events.equals(clean)


@pytest.mark.parametrize("labels", ["ham ham spam ham", "spam ham spam", "real fake"])
def test_a_value_that_is_also_a_name_makes_no_header(labels, read):
    dump = "".join(f"{label}\tReview {'x' * n}y\n" for n, label in enumerate(labels.split()))
    assert read(dump, columns={"label": "1", "text": "2"}).truth.height == len(labels.split())


def test_spaces_between_cells(read):
    columns = {"user_id": "1", "product_id": "2", "rating": "3", "label": "4", "time": "5"}
    reading = read(
        "11 0 5.0 1 2011-06-08\n12 0 3.0 -1 2011-08-30\n", columns=columns, fake_value="-1"
    )
    assert reading.events["user_id"].to_list() == ["11", "12", None]
    assert reading.truth["fake"].to_list() == [False, True]


@pytest.mark.parametrize("header", ["", "Review Text\n", "评论\n"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Warm bread, slow coffee", "Fine", 'They said "soon"; it was not', "One, two, three"],
        ["Warm bread here", "Very slow coffee", "No clean towels"],
        ["Warm bread, slow coffee", "No towels, no soap"],
    ],
)
def test_a_single_column_of_text(header, texts, read):
    if not header and "Fine" not in texts:
        with pytest.raises(UserError, match="--column"):  # these could be columns
            read("\n".join(texts))
    else:
        assert sorted(read(header + "\n".join(texts)).events["text"]) == sorted(texts)


def test_the_summary(read, rows, as_csv):
    rows[0][1], rows[2][3] = "Customer", "\x1b[2J"
    lines = read(as_csv([[*row, "\x1b]0;x\x07"] for row in rows])).summary_lines()
    assert lines[0] == "Read 4 reviews, from 2024-05-03 to 2024-05-29"
    assert "Customer -> user_id" in lines[1]
    assert "Missing evidence: ip" in lines
    assert (
        r"line 3: `rating` is no number on the scale (see --rating-scale): `\x1b[2J`" in lines[-1]
    )
    assert all(line.isprintable() for line in lines)
