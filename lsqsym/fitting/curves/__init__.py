"""S_r as a function of every unknown at once, for what a search of one curve cannot do.

That is a parameter for each level, a constraint on a searched parameter, and the profile of S_r. From the inside out:

    unknowns    which are a level's own and which are shared, as one vector
    surface     the rows, and each level's triangle at some values
    root        the inverse of those triangles, level by level
    limits      ranges and constraints
    descent     Levenberg-Marquardt steps
    one_curve   the search of a single curve, which supplies starts
    starts      from those starts to the lowest minimum
    branches    the choice between equal solutions
    fit         that minimum as a fit
    profile     intervals
    chance      how often noise alone would fit so well
    trials      how many tries a search amounts to
"""
