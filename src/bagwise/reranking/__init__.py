"""Put the good images of a noisy search first, without labels (Superbags, section 5.3)."""

from bagwise.reranking.result import Reranking
from bagwise.reranking.running import rerank

__all__ = ["Reranking", "rerank"]
