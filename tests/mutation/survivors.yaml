# By notebook and formula: how many mutants fail no claim, and why.
remark5_two_regimes:
  compute_gaussian_rate:
    survivors: 1
    reason: The test's horizon of 1e250, raised to the power 1.5, overflows before the claim is made.
lemma10_11_classical_inequalities:
  compute_C_q:
    survivors: 1
    reason: It enlarges the constant only for q < 2, where the constant is not attained.
  compute_c_q:
    survivors: 4
    reason: No sum that we know comes near Nagaev's Gaussian constant, and we do not derive it.
  compute_gaussian_term:
    survivors: 5
    reason: As for c_q. A unit test compares it with the helpers' copy.
lemma13_conditional_variance:
  compute_polynomial_term:
    survivors: 8
    reason: The bound has many powers of ten to spare. Only its units and its power of z can be tested.
  compute_exponential_term:
    survivors: 4
    reason: It is near 1 wherever a true tail can be seen. Only its units can be tested.
  compute_L:
    survivors: 6
    reason: It enters only the polynomial term, and to a small power.
