"""jieba itself, the usual segmenter of published work. The detector uses a faster port of it."""

import warnings
from functools import cache
from typing import Any


def reference_jieba(text: str) -> list[str]:
    return _tokenizer().lcut(text, HMM=False)


@cache
def _tokenizer() -> Any:
    with warnings.catch_warnings(action="ignore"):  # its source predates several deprecations
        import jieba

    # Left to itself, jieba loads and leaves a cache file in the shared temporary folder.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer
