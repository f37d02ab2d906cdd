"""What counts as a copy, in any script."""

import pytest

from shillwatch.models.text.copies import signatures
from shillwatch.models.text.tokens import Tokens

ENGLISH = "The delivery came a day early and the box had every part packed with care"
RUSSIAN = "Доставка пришла на день раньше, и все детали в коробке были аккуратно упакованы"


def are_copies(*texts):
    one, other = signatures(Tokens(texts)).copies
    return bool(((one == other) & (one != 0)).any())


@pytest.mark.parametrize(
    ("text", "disguised"),
    [
        (ENGLISH, ENGLISH.translate(str.maketrans("aecpo", "аесрο"))),
        (ENGLISH, ENGLISH.upper().translate(str.maketrans("BHTKM", "ВНТКМ"))),
        (ENGLISH, f"{ENGLISH} 👍👍"),
        (RUSSIAN, RUSSIAN.translate(str.maketrans("аеср", "aecp"))),
        (RUSSIAN, RUSSIAN.upper()),
        (
            "快递提前一天就到了，箱子里的每个零件都包装得很仔细",
            "快递提前一天就到了👍箱子里的每个零件都包装得很仔细",
        ),
    ],
)
def test_a_disguised_copy_is_a_copy(text, disguised):
    assert are_copies(text, disguised)


@pytest.mark.parametrize(
    ("long", "stock"),
    [
        (ENGLISH, "Very good, thank you so much!"),
        (RUSSIAN, "Всё отлично, спасибо большое!"),
        (
            "にもつはよていよりはやくとどいて、はこのなかのぶひんもぜんぶていねいにつつまれていました",
            "とても良かったです。ありがとうございました",
        ),
        ("พัสดุมาถึงก่อนกำหนดหนึ่งวันและชิ้นส่วนทุกชิ้นในกล่องถูกห่อมาอย่างดีมาก", "สินค้าดีมาก ขอบคุณค่ะ"),
        ("डिलीवरी एक दिन पहले आ गई और डिब्बे में हर हिस्सा ध्यान से पैक था", "बहुत अच्छा उत्पाद है धन्यवाद"),
        (ENGLISH, "👍" * 30),
    ],
)
def test_a_long_text_can_be_copied_and_a_stock_phrase_cannot(long, stock):
    assert are_copies(long, long)
    assert not are_copies(stock, stock)
    assert not are_copies(long, long[::-1])


def test_a_text_has_the_same_signatures_in_any_batch():
    texts = [ENGLISH, "", RUSSIAN, "Fine", f"{ENGLISH} twice"]
    together = signatures(Tokens(texts))
    for place, text in enumerate(texts):
        for alone, batched in zip(signatures(Tokens([text])), together, strict=True):
            assert (alone[0] == batched[place]).all()
