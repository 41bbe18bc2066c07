"""QP-MIL: a bag's score is the mean of its instances' memberships, learned by one convex QP."""
