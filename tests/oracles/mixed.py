"""The mixed model with one dense V, and derivatives by finite differences."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize


def residual_covariance(name, theta, times):
    """R over all the times, from parameters in SAS's order."""
    T = len(times)
    lag = np.abs(np.subtract.outer(range(T), range(T)))
    distance = np.abs(np.subtract.outer(times, times))
    if name in ("IND", "VC"):
        return theta[0] * np.eye(T)
    if name == "CS":
        return theta[0] + theta[1] * np.eye(T)
    if name == "AR(1)":
        return theta[1] * theta[0] ** lag
    if name == "SP(POW)":
        return theta[1] * theta[0] ** distance
    if name == "SP(EXP)":
        return theta[1] * np.exp(-distance / theta[0])
    if name == "TOEP":
        return np.roll(theta, 1)[lag]
    if name == "UN":
        return symmetric(theta, T)
    scale, rho = np.sqrt(np.outer(theta[:T], theta[:T])), theta[T:]
    if name == "CSH":
        return scale * np.where(lag, rho[0], 1)
    if name == "ARH(1)":
        return scale * rho[0] ** lag
    if name == "TOEPH":
        return scale * np.r_[1, rho][lag]
    assert name == "ANTE(1)"
    return scale * [[np.prod(rho[min(j, k) : max(j, k)]) for j in range(T)] for k in range(T)]


def symmetric(lower, size):
    matrix = np.zeros((size, size))
    matrix[np.tril_indices(size)] = lower
    return matrix + np.tril(matrix, -1).T


@dataclass
class Dense:
    """Arrays have a row a value. For each group, theta holds D's lower triangle and then R's."""

    name: str
    y: np.ndarray
    X: np.ndarray
    Z: np.ndarray
    subject: np.ndarray
    time: np.ndarray
    group: np.ndarray
    weight: np.ndarray
    reml: bool = True

    def V(self, theta):
        times, level = np.unique(self.time, return_inverse=True)
        size, V = self.Z.shape[1], 0
        for number, own in enumerate(np.reshape(theta, (self.group.max() + 1, -1))):
            lower, rest = np.split(own, [size * (size + 1) // 2])
            R = residual_covariance(self.name, rest, times)[np.ix_(level, level)]
            R = R / np.sqrt(np.outer(self.weight, self.weight))
            V += (R + self.Z @ symmetric(lower, size) @ self.Z.T) * (self.group == number)
        return V * np.equal.outer(self.subject, self.subject)

    def solve(self, theta):
        """-2 log-likelihood, beta and its covariance C."""
        root = np.linalg.cholesky(self.V(theta))
        X, y = (linalg.solve_triangular(root, each, lower=True) for each in (self.X, self.y))
        C = np.linalg.inv(X.T @ X)
        beta = C @ X.T @ y
        f = 2 * np.log(root.diagonal()).sum() + ((y - X @ beta) ** 2).sum()
        f += (len(y) - self.reml * len(C)) * np.log(2 * np.pi) - self.reml * np.linalg.slogdet(C)[1]
        return f, beta, C

    def f(self, theta):
        return self.solve(theta)[0]

    def W(self, theta):
        return 2 * np.linalg.inv(slopes(lambda at: slopes(self.f, at), theta))

    def satterthwaite(self, theta, row):
        g = slopes(lambda at: row @ self.solve(at)[2] @ row, theta)
        return 2 * (row @ self.solve(theta)[2] @ row) ** 2 / (g @ self.W(theta) @ g)

    def kenward_roger(self, theta, L):
        """F and its denominator df, by Kenward and Roger (1997)."""
        (_, beta, C), W, q = self.solve(theta), self.W(theta), len(L)
        S = np.linalg.inv(self.V(theta))
        SX = S @ self.X
        moved = slopes(self.V, theta) @ SX
        P = -SX.T @ moved
        Q = np.einsum("ab,aip,bir->pr", W, moved, S @ moved)
        R = SX.T @ np.tensordot(W, slopes(lambda at: slopes(self.V, at), theta)) @ SX
        adjusted = C + 2 * C @ (Q - np.einsum("ab,aij,bjk->ik", W, P @ C, P) - R / 4) @ C
        F = (L @ beta) @ np.linalg.solve(L @ adjusted @ L.T, L @ beta) / q
        B = L.T @ np.linalg.solve(L @ C @ L.T, L) @ C @ P @ C
        A1, A2 = np.einsum("ab,aii,bjj", W, B, B), np.einsum("ab,aij,bji", W, B, B)
        g = ((q + 1) * A1 - (q + 4) * A2) / ((q + 2) * A2)
        c = np.array([g, q - g, q + 2 - g]) / (3 * q + 2 - 2 * g) * (A1 + 6 * A2) / (2 * q)
        E, spread = 1 / (1 - A2 / q), 2 / q * (1 + c[0]) / ((1 - c[1]) ** 2 * (1 - c[2]))
        df = 4 + (q + 2) / (q * spread / (2 * E**2) - 1)
        return F * df / (E * (df - 2)), df

    def least_f(self, start, bounds):
        def f(theta):
            try:
                return self.f(theta)
            except np.linalg.LinAlgError:
                return 1e6

        return optimize.minimize(f, start, bounds=bounds, method="SLSQP").fun


def slopes(function, theta):
    """Central differences, with the parameter as the first axis."""
    steps = np.diag(2e-4 * np.maximum(np.abs(theta), 0.1))
    return np.array([(function(theta + h) - function(theta - h)) / (2 * h.sum()) for h in steps])
