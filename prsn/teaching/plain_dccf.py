"""DCCF's formula as written: the fast form's specification and its yardstick."""

import torch
from torch import Tensor
from torch.nn.functional import linear

from prsn.dccf.network import FastDCCF
from prsn.dccf.ranker import lookup


class NaiveDCCF(FastDCCF):
    """Every score draws its own features, and multiplies each draw by W_m."""

    def hidden(self, items: Tensor, slots: Tensor) -> Tensor:
        epsilon = self.normal(self.settings.draws, *self.noise_shape(slots), self.features.shape[1])
        m = self.features[items][..., None, :] + self.settings.noise * epsilon
        every = self.settings.draws, *slots.shape, -1
        inputs = torch.cat([lookup(self.items, slots).expand(every), m.expand(every)], -1)
        first = linear(inputs, torch.cat([self.w_q, self.w_m], 1), self.biases[0])
        return self.network(first).sum(0)
