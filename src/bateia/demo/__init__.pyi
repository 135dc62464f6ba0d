from .combined import findings as findings
