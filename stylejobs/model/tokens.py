"""From text to the sequences that the encoder reads. Data workers use this without torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokenizers import Tokenizer

from stylejobs.corpora.text import canonical
from stylejobs.pairs.bundles import windows

BODY, OPENING, SEPARATOR = range(3)
_OPENING_TOKENS = 3


class TokenSequence(NamedTuple):
    ids: list[int]
    owners: list[int]
    """For each token, the index of the text whose embedding it is averaged into."""
    places: list[int]
    """For each token: `OPENING` or `SEPARATOR` if it starts or ends its text, else `BODY`."""


@dataclass(frozen=True)
class TokenLayout:
    """A tokenizer, and how its special tokens frame texts: prefix, then each text and a suffix."""

    tokenizer: Tokenizer
    prefix: list[int]
    suffix: list[int]
    max_tokens: int

    @classmethod
    def of(cls, tokenizer: Tokenizer, max_tokens: int) -> "TokenLayout":
        return cls.from_json(tokenizer.to_str(), max_tokens)

    @classmethod
    def from_json(cls, tokenizer: str, max_tokens: int) -> "TokenLayout":
        own = Tokenizer.from_str(tokenizer)
        own.no_padding()
        own.no_truncation()
        probe = own.encode("a")
        text = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        return cls(own, probe.ids[: text[0]], probe.ids[text[-1] + 1 :], max_tokens)

    @property
    def max_text_tokens(self) -> int:
        """The longest text that fits in one sequence."""
        return self.max_tokens - len(self.prefix) - len(self.suffix)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Token ids without special tokens. Unicode form and outer spaces make no difference."""
        # A "</s>" that someone typed is text. Pickling loses this flag (tokenizers 0.23).
        self.tokenizer.encode_special_tokens = True
        clean = [canonical(text) for text in texts]
        return [e.ids for e in self.tokenizer.encode_batch_fast(clean, add_special_tokens=False)]

    def decode(self, texts: Sequence[list[int]]) -> list[str]:
        return self.tokenizer.decode_batch(texts)

    def windows(self, texts: Sequence[list[int]], limit: int | None) -> Iterator[range]:
        """Overlapping runs of texts that take at most `limit` tokens when read together."""
        sizes = [len(text) + len(self.suffix) for text in texts]
        return windows(sizes, limit and limit - len(self.prefix))

    def sequences(self, texts: Sequence[list[int]], first: int) -> list[TokenSequence]:
        """Lay out texts that are read together, numbering them from `first`.

        Texts that overflow one sequence are each cut into the same number of slices, and sequence
        k takes slice k of each. So nothing is dropped, and no text is read without the others.
        """
        room = self.max_tokens - len(self.prefix) - len(self.suffix) * len(texts)
        count = max(1, -(-sum(map(len, texts)) // room))
        while sum(-(-len(text) // count) for text in texts) > room:
            count += 1
        sequences = []
        for k in range(count):
            framed = len(self.prefix)
            ids, owners, places = list(self.prefix), [first] * framed, [BODY] * framed
            for owner, text in enumerate(texts, first):
                piece = text[k * len(text) // count : (k + 1) * len(text) // count]
                opening = 0 if k else min(len(piece), _OPENING_TOKENS)
                ids += piece + self.suffix
                owners += [owner] * (len(piece) + len(self.suffix))
                places += [OPENING] * opening + [BODY] * (len(piece) - opening)
                places += [SEPARATOR] * len(self.suffix)
            sequences.append(TokenSequence(ids, owners, places))
        return sequences
