"""The head from which the learner from replay gets its foresight."""

from torch import Tensor, nn


class Prospects(nn.Module):
    """The chance that each label holds later in the episode, after each option.

    It is fitted to what happened, with no discount and no bootstrapping. So it can tell a label that is far away from
    one that is out of reach, which values that fall with the distance cannot.
    """

    def __init__(self, features: int, labels: int, options: int) -> None:
        super().__init__()
        last = nn.Linear(features, labels * options)
        for weights in last.parameters():
            nn.init.zeros_(weights)
        self.layers = nn.Sequential(nn.LayerNorm(features), nn.Linear(features, features), nn.ReLU(), last)
        self.labels = labels

    def forward(self, features: Tensor) -> Tensor:
        """Logits [..., label, option]."""
        return self.layers(features).unflatten(-1, (self.labels, -1))
