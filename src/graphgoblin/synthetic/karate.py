"""The one real graph here: the friendships in a karate club that split in two.

From Zachary, "An information flow model for conflict and fission in small groups" (1977).
"""

import numpy as np
from scipy import sparse

from graphgoblin.arrays import Sparse

_MEMBERS = 34
_FRIENDS = {
    0: (1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 17, 19, 21, 31),
    1: (2, 3, 7, 13, 17, 19, 21, 30),
    2: (3, 7, 8, 9, 13, 27, 28),
    3: (7, 12, 13),
    4: (6, 10),
    5: (6, 10, 16),
    6: (16,),
    8: (30,),
    23: (25, 27, 29),
    24: (25, 27, 31),
    26: (29,),
    31: (25, 28),
    32: (2, 8, 14, 15, 18, 20, 22, 23, 29, 30, 31),
    33: (8, 9, 13, 14, 15, 18, 19, 20, 22, 23, 26, 27, 28, 29, 30, 31, 32),
}
_WITH_THE_INSTRUCTOR = {*range(9), 10, 11, 12, 13, 16, 17, 19, 21}


def karate_club() -> tuple[Sparse, list[str]]:
    """The adjacency, and the side that each member took."""
    links = np.zeros((_MEMBERS, _MEMBERS))
    for member, friends in _FRIENDS.items():
        links[member, friends] = 1
    sides = ["Mr. Hi" if each in _WITH_THE_INSTRUCTOR else "Officer" for each in range(_MEMBERS)]
    return sparse.csr_array(links + links.T), sides
