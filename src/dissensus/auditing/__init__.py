"""Where a corpus's annotators disagree, measured without training anything."""

from dissensus.auditing.audit import Audit, audit_corpus

__all__ = ["Audit", "audit_corpus"]
