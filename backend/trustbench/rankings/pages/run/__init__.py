"""Where one run stands among its peers, and what its owner should do."""

from trustbench.rankings.pages.run.conclusion import conclude_run
from trustbench.rankings.pages.run.schemas import RunConclusion, RunStanding
from trustbench.rankings.pages.run.standing import stand_among_peers

__all__ = ["RunConclusion", "RunStanding", "conclude_run", "stand_among_peers"]
