"""The names under which exports carry each field."""

import re
import unicodedata
from functools import lru_cache

# A label column says either "this is fake" or "this is genuine"; its name tells which.
GENUINE_HEADERS = "genuine isgenuine real isreal authentic isauthentic truthful istruthful 是否真实"

# For each field, groups of names from the surest to the least sure. A column of an earlier group
# wins over one of a later group; two columns of the same group are a question for the user.
_NAMES = {
    "review_id": (
        "reviewid reviewuuid reviewkey reviewno reviewnumber commentid ratingid feedbackid "
        "recommendationid 评论编号 评论id 评价编号 评价id 点评编号 点评id 評論編號 評論id",
        "id uuid idoid rid 编号 編號",
    ),
    "user_id": (
        "reviewerid authorid commenterid 评论者id 评论人id",
        "userid customerid memberid accountid buyerid profileid uid authorsteamid "
        "用户id 用户编号 会员id 会员编号 买家id 客户编号 客户id 用戶id 用戶編號",
        "user reviewer author customer member buyer account 用户 评论者 评论人 评价人 买家 "
        "会员 用戶",
        "username reviewername authorname customername profilename reviewsusername screenname "
        "用户名 用户名称 会员名 账号 用戶名",
        "usernick nickname nick displayname usernickname displayusernick 昵称 用户昵称 "
        "reviewerdisplayname consumerdisplayname 买家昵称 暱稱",
    ),
    "ip": (
        "ip ipaddress ipaddr userip clientip reviewerip authorip remoteip remoteaddr sourceip "
        "ip地址 用户ip 评论ip ip位址",
    ),
    "product_id": (
        "productid prodid itemid asin goodsid appid listingid 商品编号 商品id 产品编号 "
        "产品id 商品編號",
        "businessid hotelid restaurantid placeid movieid bookid gmapid offeringid sku skuid "
        "parentasin 酒店id 酒店编号 餐厅id",
        "shopid storeid merchantid sellerid 店铺id 店铺编号 商户id 商家id 商户编号 商家编号 门店id",
        "product item business hotel restaurant app movie book 商品 产品 酒店 餐厅",
        "productname producttitle itemname businessname hotelname restaurantname appname "
        "placename 商品名称 商品名 产品名称 酒店名称 餐厅名称 商品名稱",
        "shop store merchant shopname storename 店铺 商户 商家 店名 店铺名称 商户名称 商家名称",
    ),
    "rating": (
        "rating starrating reviewrating overallrating userrating reviewsrating ratingvalue "
        "评分 总体评分 总评分 用户评分 評分",
        "stars star reviewstars overall reviewscore reviewerscore ratings 星级 评价星级 打分 星級",
        "score grade grades rate 分数 得分 评级",
    ),
    "time": (
        "unixreviewtime unixtime unixtimestamp timestampcreated epoch",
        "reviewtime reviewdate reviewdatetime reviewtimestamp reviewedat reviewedon ratingdate "
        "commentat commenttime commentdate reviewsdate dateofreview reviewcreatedat ratedate "
        "评论时间 评论日期 评价时间 评价日期 点评时间 点评日期 評論時間 評論日期",
        "timestamp datetime ts 时间戳",
        "time date at 时间 日期 時間",
        "createdat created createdon createddate createdtime createtime creationtime creationdate "
        "datecreated createdatdate postedat posted postedon posteddate postdate posttime "
        "dateposted publishedat published publisheddate publishedatdate datepublished submittedat "
        "submitted submissiontime submissiondate 发布时间 发表时间 创建时间 发布日期 提交时间",
    ),
    "text": (
        "reviewtext reviewbody reviewcontent commenttext commentcontent reviewcomment reviewstext "
        "ratecontent 评论内容 评价内容 点评内容 评论文本 评论正文 評論內容",
        "text content body review comment comments 内容 正文 文本 评论 评价 点评 短评 內容 評論",
        "reviews feedback message 留言",
    ),
    "title": (  # those of the second group may as well head the product's name
        "reviewtitle reviewstitle reviewheadline reviewsummary reviewheader reviewheading "
        "reviewsubject commenttitle reviewcommenttitle headline 评论标题 评价标题 評論標題",
        "title summary subject heading titel titre título titulo titolo tytuł başlık judul "
        "заголовок 标题 標題 タイトル 제목",
    ),
    "label": (
        "fake isfake spam isspam deceptive isdeceptive fraud isfraud fakereview "
        f"是否虚假 虚假 是否刷单 是否水军 虚假评论 {GENUINE_HEADERS}",
        "label labels 标签 标注 標籤",
        "filtered isfiltered flagged isflagged reported isreported 是否举报 是否被举报 是否过滤",
    ),
    "label_time": (
        "labeltime labeldate labeledat labelledat reportedat reportedon reporttime reportdate "
        "flaggedat filteredat 举报时间 举报日期",
    ),
}
FIELDS = tuple(_NAMES)
_RANKS = {
    name: (field, rank)
    for field, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}
_REMARK = re.compile(r"\(.*\)|\[.*\]")
_LONGEST_HEADER = 200


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    """A header without its case, spacing and punctuation.

    >>> plain_name(" Review_ID "), plain_name("ＩＰ 地址")
    ('reviewid', 'ip地址')
    """
    folded = unicodedata.normalize("NFKC", header[:_LONGEST_HEADER]).casefold()
    return "".join(filter(str.isalnum, folded))


def ranked_field(header: str) -> tuple[str, int] | None:
    """The field that a header names, and how surely: 0 is surest.

    >>> ranked_field("Rating (1-5)"), ranked_field("VisitDate")
    (('rating', 0), None)
    """
    bare = _REMARK.sub("", unicodedata.normalize("NFKC", header[:_LONGEST_HEADER]))
    return _RANKS.get(plain_name(header)) or _RANKS.get(plain_name(bare).removesuffix("utc"))


def field_named(header: str) -> str | None:
    return (ranked_field(header) or (None,))[0]


def field_hinted(header: str) -> str | None:
    """The field that a header names, if only after a word for "review" or as an inner key.

    >>> field_hinted("review_creation_date"), field_hinted("attributes.body.value")
    ('time', 'text')
    """
    inner = re.sub(r"\.(?:label|value)$", "", header).rpartition(".")[2]
    unprefixed = re.sub("^(?:reviews?|comments?)+", "", plain_name(inner))
    return field_named(inner) or field_named(unprefixed)
