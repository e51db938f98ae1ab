"""The study's columns from their definitions: dense, slow, and sharing no code with fewbits."""

from types import SimpleNamespace

import numpy as np
import ot
from scipy.stats import wasserstein_distance


def kl(p, q):
    return sum(a * np.log2(a / b) if b > 0 else np.inf for a, b in zip(p, q, strict=True) if a > 0)


def js(p, q):
    return max(kl(p, (p + q) / 2) + kl(q, (p + q) / 2), 0) / 2


def information(joint):
    return kl(joint.ravel(), np.outer(joint.sum(1), joint.sum(0)).ravel())


class Task:
    def __init__(self, task, labels, expert=None):
        self.r, self.start, self.discount = task.rewards, task.start, task.discount
        self.open, (self.states, self.actions) = task.available, task.rewards.shape
        self.p = task.transitions.toarray().reshape(self.states, self.actions, self.states)
        self.shows = np.zeros((self.states, len(labels)))
        self.shows[:, [labels.index(o) for o in task.emission.labels]] = (
            task.emission.matrix.toarray()
        )
        self.best_q = self.optimal_q(self.r)
        ties = self.best_q >= self.best_q.max(1, keepdims=True) - 1e-9
        self.pi = ties / ties.sum(1, keepdims=True) if expert is None else expert
        self.expert = self.evaluate(self.pi)
        self.occupancy = self.expert.visits / self.expert.visits.sum()
        self.optimal = self.start @ self.best_q.max(1)
        self.worst = -self.start @ self.optimal_q(-self.r).max(1)
        blind = [*np.eye(self.actions), np.ones(self.actions) / self.actions]
        self.blind = max(self.deploy(np.tile(row, (len(labels), 1))).total for row in blind)

    def optimal_q(self, rewards):
        q = np.zeros(rewards.shape)
        for _ in range(int(34 / (1 - self.discount))):
            q = np.where(self.open, rewards + self.discount * self.p @ q.max(1), -np.inf)
        return q

    def evaluate(self, pi):
        chain = self.discount * np.einsum("sa,sat->st", pi, self.p)
        values = np.linalg.solve(np.eye(self.states) - chain, (pi * self.r).sum(1))
        visits = np.linalg.solve(np.eye(self.states) - chain.T, self.start)
        visits[
            self.start @ np.linalg.matrix_power(np.eye(self.states) + (chain > 0), self.states) == 0
        ] = 0
        q = self.r + self.discount * self.p @ values
        return SimpleNamespace(pi=pi, values=values, visits=visits, q=q, total=self.start @ values)

    def acts(self, policy):
        """(S, O, A)"""
        weights = policy[None] * self.open[:, None]
        weights = np.where(weights.sum(-1, keepdims=True) > 0, weights, self.open[:, None])
        return weights / weights.sum(-1, keepdims=True)

    def deploy(self, policy):
        return self.evaluate(np.einsum("so,soa->sa", self.shows, self.acts(policy)))

    def score(self, total):
        headroom = self.optimal - self.blind
        return (total - self.blind) / headroom if headroom > 1e-8 else np.nan


def view(tasks, encoder, plain_mean):
    """Pool tasks and push them through observations and then an encoder (O, X)."""
    size, actions = encoder.shape[1], tasks[0].actions
    channels = [task.shows @ encoder for task in tasks]
    mass = sum(t.occupancy @ c for t, c in zip(tasks, channels, strict=True)) / len(tasks)
    pi, r, free = (np.zeros((size, actions)) for _ in range(3))
    p, values, total = np.zeros((size, actions, size + 1)), np.zeros(size), np.zeros(size)
    for task, channel in zip(tasks, channels, strict=True):
        for s, x in np.argwhere(channel):
            weight = channel[s, x] * (task.occupancy[s] if mass[x] > 0 or not plain_mean else 1)
            total[x] += weight
            pi[x] += weight * task.pi[s]
            values[x] += weight * task.expert.values[s]
            for a in np.flatnonzero(task.open[s]):
                free[x, a] += weight
                r[x, a] += weight * task.r[s, a]
                p[x, a] += weight * np.append(
                    task.p[s, a] @ channel, max(1 - task.p[s, a].sum(), 0)
                )
    known, scale = total > 0, np.where(free > 0, free, 1)
    total[~known] = 1
    return SimpleNamespace(
        mass=mass, known=known, pi=pi / total[:, None], values=values / total, free=free > 0,
        r=r / scale, p=p / scale[..., None],
    )  # fmt: skip


def bisimulation(source, discount):
    """Ferns's fixed point on a view's outputs and the ended episode, which unknown ones equal."""
    size, actions = source.r.shape
    r, p = np.zeros((size + 1, actions)), np.zeros((size + 1, actions, size + 1))
    p[..., -1] = 1
    r[:-1][source.known], p[:-1][source.known] = source.r[source.known], source.p[source.known]
    metric = np.zeros((size + 1, size + 1))
    for _ in range(int(18 / -np.log(discount))):
        old = metric.copy()
        for x, y in zip(*np.triu_indices(size + 1, 1), strict=True):
            moves = [ot.emd2(p[x, a], p[y, a], old) for a in range(actions)]
            metric[x, y] = metric[y, x] = max(abs(r[x] - r[y]) + discount * np.array(moves))
    return metric


def gaps(source, target, discount, ground):
    line = np.append(source.values, 0)
    metric = bisimulation(source, discount) if ground == "bisimulation" else None
    distance = {
        "value": lambda p, q: wasserstein_distance(line, line, p, q),
        "total_variation": lambda p, q: abs(p - q).sum() / 2,
        "jsd": js,
        "bisimulation": lambda p, q: ot.emd2(p, q, metric),
    }[ground]
    result = np.zeros(source.r.shape)
    for x, a in np.argwhere(source.free & target.free):
        moves = distance(source.p[x, a], target.p[x, a])
        result[x, a] = abs(source.r[x, a] - target.r[x, a]) + discount * moves
    return result


def mean_score(tasks, policy):
    scores = [task.score(task.deploy(policy).total) for task in tasks]
    return np.nan if np.isnan(scores).all() else np.nanmean(scores)


def action_given_code(tasks, encoder, policy):
    joint = sum(
        np.einsum("s,so,oz,soa->za", t.occupancy, t.shows, encoder, t.acts(policy)) for t in tasks
    )
    return joint / np.maximum(joint.sum(1, keepdims=True), 1e-300)


def uncompressed(sources):
    one = view(sources, np.eye(sources[0].shows.shape[1]), plain_mean=True)
    return np.where(one.mass[:, None] > 0, one.pi, one.mass @ one.pi)


def columns(sources, target, encoder, decoder, ground="value"):
    """One row of the table. `encoder` (O, Z) covers every observation of every task."""
    every, policy, played = np.eye(len(encoder)), encoder @ decoder, uncompressed(sources)
    one, two = view(sources, every, plain_mean=True), view([target], every, plain_mean=True)
    first, second = view(sources, encoder, False), view([target], encoder, False)
    mixed, shared = (one.mass + two.mass) / 2, one.known & two.known
    coded, both = (first.mass + second.mass) / 2, (first.mass > 0) & (second.mass > 0)
    expert = np.where(one.known[:, None], one.pi, one.mass @ one.pi)
    sights = [
        (s, o, target.occupancy[s] * target.shows[s, o]) for s, o in np.argwhere(target.shows)
    ]
    sights = [sight for sight in sights if sight[2] > 0]

    def distortion(divergence):
        pairs = [
            (s, z, w * encoder[o, z]) for s, o, w in sights for z in np.flatnonzero(encoder[o])
        ]
        return sum(w * divergence(target.pi[s], decoder[z]) for s, z, w in pairs)

    def latent_divergence(ours, theirs):
        return sum(coded[z] * js(ours[z], theirs[z]) for z in np.flatnonzero(both))

    def ratio(above, below):
        return max(
            a / b if b > 0 else np.inf for a, b in zip(above.flat, below.flat, strict=True) if a > 0
        )

    joint = one.mass[:, None] * encoder
    d1 = sum(joint[o, z] * kl(one.pi[o], decoder[z]) for o, z in np.argwhere(joint))
    divergence = sum(w * js(target.pi[s], played[o]) for s, o, w in sights)
    candidates = two.mass[one.mass > 0] / one.mass[one.mass > 0]
    shifted = min(
        [1, *(r * d1 / 2 + np.maximum(two.mass - r * one.mass, 0).sum() for r in candidates if r)]
    )
    action_js = sum(mixed[o] * js(expert[o], two.pi[o]) for o in np.flatnonzero(two.known))
    density, rho = (
        ratio(two.mass, one.mass),
        ratio(two.mass[:, None] * two.pi, one.mass[:, None] * one.pi),
    )
    entropies = [
        -sum(w * kl(row, np.ones(len(row))) for w, row in zip(mass, pi, strict=True))
        for mass, pi in ((one.mass, one.pi), (target.occupancy, target.pi))
    ]
    latent = gaps(first, second, target.discount, ground).max(1)
    outcome = target.deploy(policy)
    span = max(np.ptp(q[free]) for q, free in zip(outcome.q, target.open, strict=True))
    regrets = np.where(target.open, target.best_q.max(1, keepdims=True) - target.best_q, 0)
    headroom = target.optimal - target.blind + 0 * target.score(0)

    def lost(visits, acting, counted):
        return (
            np.einsum("s,so,o,soa,sa", visits, target.shows, counted, target.acts(acting), regrets)
            / headroom
        )

    seen = one.mass > 0
    retries = 1 - target.discount * (target.deploy(played).pi * (regrets > 1e-9)).sum(1)
    rate, relevance = information(joint), information(joint.T @ one.pi)
    target_joint = two.mass[:, None] * encoder
    weight = mixed[shared].sum()
    return {
        "rate": rate,
        "relevance": relevance,
        "excess": rate - relevance,
        "source_distortion": d1,
        "source_return": np.mean([task.deploy(policy).total for task in sources]),
        "source_score": mean_score(sources, policy),
        "target_return": outcome.total,
        "target_score": target.score(outcome.total),
        "uncompressed_score": target.score(target.deploy(played).total),
        "expert_return": target.expert.total,
        "optimal_return": target.optimal,
        "blind_return": target.blind,
        "worst_return": target.worst,
        "lost_to_unseen": lost(outcome.visits, policy, ~seen),
        "lost_to_conflict": lost(outcome.visits, played, seen),
        "lost_to_compression": lost(outcome.visits, policy, seen)
        - lost(outcome.visits, played, seen),
        "expected_regret": lost(target.expert.visits, played, np.ones(len(seen))),
        "repeated_regret": lost(target.expert.visits / retries, played, np.ones(len(seen))),
        "unseen_mass": two.mass[~seen].sum(),
        "shared_mass": weight,
        "action_js": action_js,
        "policy_divergence": divergence,
        "density_ratio": density,
        "dynamics_distance": (mixed @ gaps(one, two, target.discount, ground)).max() / weight
        if weight
        else np.nan,
        "lad": latent_divergence(
            *(action_given_code(side, encoder, policy) for side in (sources, [target]))
        ),
        "lad_expert": latent_divergence(first.pi, second.pi),
        "latent_bisimulation": latent[both].max() if both.any() else np.nan,
        "latent_bisimulation_mean": np.average(latent[both], weights=coded[both])
        if both.any()
        else np.nan,
        "target_rate": information(target_joint),
        "target_excess": information(target_joint) - information(target_joint.T @ two.pi),
        "kl_distortion": distortion(kl),
        "js_distortion": distortion(js),
        "shifted_distortion": shifted,
        "js_bound": min((np.sqrt(divergence) + np.sqrt(max(shifted, 0))) ** 2, 1),
        "kl_bound": rho * (d1 + entropies[0]) - entropies[1] if np.isfinite(rho) else np.inf,
        "paper_bound": density * d1 + 4 * action_js if np.isfinite(density) else np.inf,
        "regret_bound": target.expert.visits.sum() * span * np.sqrt(2 * np.log(2) * distortion(js)),
    }


def drift_bound(source, target, policy):
    here, there = source.deploy(policy), target.deploy(policy)
    line, total = np.append(here.values, 0), abs((source.start - target.start) @ here.values)
    for s, a in np.argwhere(there.pi):
        rows = [np.append(t.p[s, a], max(1 - t.p[s, a].sum(), 0)) for t in (source, target)]
        gap = abs(source.r[s, a] - target.r[s, a]) + target.discount * wasserstein_distance(
            line, line, *rows
        )
        total += there.visits[s] * there.pi[s, a] * gap
    return total


def value_errors(sources, encoder):
    """For sources whose actions are all available."""
    weights = [task.occupancy[:, None] * (task.shows @ encoder) for task in sources]
    mass = np.maximum(sum(w.sum(0) for w in weights), 1e-300)
    decoded = (
        sum(w.T @ task.best_q for w, task in zip(weights, sources, strict=True)) / mass[:, None]
    )
    value = bellman = 0
    for task in sources:
        q = task.shows @ encoder @ decoded
        value += task.occupancy @ ((q - task.best_q) ** 2).mean(1)
        bellman += task.occupancy @ ((q - task.r - task.discount * task.p @ q.max(1)) ** 2).mean(1)
    return {
        "value_error": np.sqrt(value / len(sources)),
        "bellman_error": np.sqrt(bellman / len(sources)),
    }
