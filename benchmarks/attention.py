"""torchmil's gated attention network, as an example of plugging a method into `evaluate`.

bagwise evaluate digits -m auto -m benchmarks.attention:GatedAttention
"""

import copy

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import train_test_split
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence
from torchmil.models import ABMIL


class GatedAttention(ClassifierMixin, BaseEstimator):
    """Ilse, Tomczak and Welling (2018), kept at the epoch of least loss on a fifth of the bags."""

    def __init__(self, rate=3e-3, decay=0.1, dropout=0.0, epochs=40, batch=8, random_state=0):
        self.rate, self.decay, self.dropout = rate, decay, dropout
        self.epochs, self.batch, self.random_state = epochs, batch, random_state

    def fit(self, X, y):
        torch.manual_seed(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        rows = np.vstack(list(X))
        self.centre_, self.spread_ = rows.mean(axis=0), np.sqrt(rows.var(axis=0).mean())
        (bags, mask), labels = self._padded(X), torch.tensor(codes, dtype=torch.float32)
        layers = [
            torch.nn.Linear(rows.shape[1], 128),
            torch.nn.ReLU(),
            torch.nn.Dropout(self.dropout),
        ]
        network = ABMIL((rows.shape[1],), 64, gated=True, feat_ext=torch.nn.Sequential(*layers))
        optimiser = torch.optim.AdamW(network.parameters(), self.rate, weight_decay=self.decay)
        training, held_out = train_test_split(
            torch.arange(len(codes)), test_size=0.2, stratify=codes, random_state=self.random_state
        )

        def loss(chosen):
            logits = network(bags[chosen], mask[chosen])
            return binary_cross_entropy_with_logits(logits, labels[chosen])

        self.loss_ = np.inf
        for _ in range(self.epochs):
            network.train()
            for chosen in training[torch.randperm(len(training))].split(self.batch):
                optimiser.zero_grad()
                loss(chosen).backward()
                optimiser.step()
            network.eval()
            with torch.no_grad():
                if (held_out_loss := float(loss(held_out))) < self.loss_:
                    self.loss_, self.network_ = held_out_loss, copy.deepcopy(network)
        return self

    @torch.no_grad()
    def decision_function(self, X):
        return self.network_(*self._padded(X)).numpy()

    @torch.no_grad()
    def score_instances(self, X):
        """Optional: with it, `evaluate` also reports instance AUC."""
        _, attention = self.network_(*self._padded(X), return_att=True)
        return [scores[: len(bag)] for scores, bag in zip(attention.numpy(), X, strict=True)]

    def _padded(self, X):
        bags = [torch.tensor((bag - self.centre_) / self.spread_, dtype=torch.float32) for bag in X]
        mask = pad_sequence([torch.ones(len(bag)) for bag in bags], batch_first=True)
        return pad_sequence(bags, batch_first=True), mask
