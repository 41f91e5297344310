// Random-effects networks, non-centred. `outcome` is a place in driver.R's OUTCOMES.
data {
  int outcome, N, S, K;
  array[N] int study, trt, base, pos, r, n, severe;
  vector[N] x, y, se;
}
transformed data {
  array[N - S] int later;
  matrix[N, N - S] spread = rep_matrix(0, N, N - S);
  for (a in 1:N) {
    if (pos[a] == 1) continue;
    int own = a - study[a];
    later[own] = a;
    spread[a, own] = sqrt(pos[a] / (2.0 * (pos[a] - 1)));
    for (k in 2:(pos[a] - 1)) {
      spread[a, own - pos[a] + k] = inv_sqrt(2.0 * k * (k - 1));
    }
  }
  int filled = size(csr_extract_w(spread));
  vector[filled] weights = csr_extract_w(spread);
  array[filled] int columns = csr_extract_v(spread);
  array[N + 1] int starts = csr_extract_u(spread);
  vector[N] events = to_vector(r), patients = to_vector(n), top = to_vector(severe);
  vector[N] log_patients = log(patients);
}
parameters {
  vector[outcome == 4 ? 0 : S] mu;
  vector[K - 1] d;
  vector<lower=0, upper=5>[1] tau;
  vector[N - S] z;
  vector<lower=0, upper=5>[outcome == 5] gap;
  vector[outcome == 6] beta;
}
model {
  vector[K] all_d = append_row(0, d);
  vector[N] eta = all_d[trt] - all_d[base] + csr_matrix_times_vector(N, N - S, weights, columns, starts, tau[1] * z);
  if (outcome != 4) eta += mu[study];
  z ~ std_normal();
  mu ~ normal(0, 100);
  d ~ normal(0, 100);
  beta ~ normal(0, 100);
  if (outcome == 1) {
    r ~ binomial(n, Phi(eta));
  } else if (outcome == 2) {
    r ~ binomial(n, inv_cloglog(eta));
  } else if (outcome == 3) {
    r ~ poisson_log(eta + log_patients);
  } else if (outcome == 4) {
    y[later] ~ normal(eta[later], se[later]);
  } else if (outcome == 5) {
    vector[N] mild = Phi(eta), worse = Phi(eta - gap[1]);
    target += dot_product(patients - events, log1m(mild)) + dot_product(events - top, log(mild - worse))
              + dot_product(top, log(worse));
  } else {
    r ~ binomial_logit(n, eta + beta[1] * x);
  }
}
