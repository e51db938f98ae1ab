"""The transfer study's columns in a plain loop over targets and levels, with NumPy and SciPy."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.special import rel_entr


def kl(p, q):
    bits = rel_entr(p, q).sum(axis=-1) / np.log(2)
    return np.where(bits > 1e-14, bits, 0)


def js(p, q):
    middle = np.maximum((p + q) / 2, 1e-300)
    return np.maximum(kl(p, middle) + kl(q, middle), 0) / 2


def choices(policy):
    states, actions = policy.shape
    return sparse.csr_array(
        (policy.ravel(), np.arange(policy.size), np.arange(states + 1) * actions)
    )


def evaluate(task, policy):
    chain = choices(policy) @ task.transitions
    system = splu((sparse.eye_array(task.n_states) - task.discount * chain).tocsc())
    return system.solve((policy * task.rewards).sum(axis=1)), system.solve(task.start, "T")


def solve(task):
    """Policy iteration; then the expert's policy, values and occupancy, and the scale of scores."""
    states, actions = task.rewards.shape
    policy = np.full((states, actions), 1 / actions)
    blind = [policy, *(np.tile(row, (states, 1)) for row in np.eye(actions))]
    while True:
        values, _ = evaluate(task, policy)
        q = task.rewards + task.discount * (task.transitions @ values).reshape(states, actions)
        if (q.max(axis=1) - values).max() < 1e-13:
            break
        policy = np.eye(actions)[q.argmax(axis=1)]
    ties, best = q >= q.max(axis=1, keepdims=True) - 1e-9, task.start @ values
    policy = ties / ties.sum(axis=1, keepdims=True)
    values, visits = evaluate(task, policy)
    floor = max(task.start @ evaluate(task, each)[0] for each in blind)
    chain = choices(policy) @ task.transitions
    reached = np.isfinite(
        csgraph.dijkstra(chain > 0, indices=np.flatnonzero(task.start), min_only=True)
    )
    occupancy = np.where(reached, np.maximum(visits, 1e-100), 0) / visits.sum()
    return SimpleNamespace(
        task=task,
        policy=policy,
        values=values,
        occupancy=occupancy,
        floor=floor,
        best=best,
    )


def push(expert, channel, weights):
    """Unnormalised sums over states, for a channel (S, X) that is dense or sparse."""
    task, weighted = expert.task, channel.T * weights
    onward = (task.transitions @ channel).reshape(task.n_states, -1)
    return [
        weighted @ np.ones(task.n_states),
        weighted @ expert.policy,
        weighted @ expert.values,
        weighted @ task.rewards,
        weighted @ onward,
    ]


def normalise(mass, policy, values, rewards, moves):
    scale = 1 / np.where(mass > 0, mass, 1)
    return SimpleNamespace(
        mass=mass,
        policy=policy * scale[:, None],
        values=values * scale,
        rewards=rewards * scale[:, None],
        moves=moves * scale[:, None],
    )


def w1(first, second, values):
    """Between rows (n, X) that lack the mass of an ended episode, whose value is 0."""
    difference, line = first - second, np.append(values, 0)
    difference = np.column_stack([difference, -difference.sum(axis=1)])
    order = np.argsort(line)
    return np.abs(difference[:, order].cumsum(axis=1))[:, :-1] @ np.diff(line[order])


def pooled(experts, channels):
    sums = [push(e, c, e.occupancy / len(experts)) for e, c in zip(experts, channels, strict=True)]
    return normalise(*map(sum, zip(*sums, strict=True)))


def score(expert, policy):
    total = expert.task.start @ evaluate(expert.task, policy)[0]
    return (total - expert.floor) / (expert.best - expert.floor)


def with_noise(policy, chance):
    return (1 - chance) * policy + chance / policy.shape[1]


def observed(experts, places, size):
    """Pool tasks on the source's observations and a last one for any other. `moves` is sparse."""
    actions, occupancy = experts[0].task.n_actions, np.concatenate([e.occupancy for e in experts])
    shown = np.concatenate(places) % size
    channel = sparse.csr_array(
        (np.ones(len(shown)), shown, np.arange(len(shown) + 1)), (len(shown), size)
    )
    mass = channel.T @ occupancy
    weights = np.where(mass[shown] > 0, occupancy, 1)
    mean = sparse.csr_array(channel.T * (weights / (channel.T @ weights)[shown]))
    moves = sparse.block_diag([e.task.transitions for e in experts], "csr") @ channel
    return SimpleNamespace(
        mass=mass / len(experts),
        policy=mean @ np.vstack([e.policy for e in experts]),
        values=mean @ np.concatenate([e.values for e in experts]),
        rewards=mean @ np.vstack([e.task.rewards for e in experts]),
        moves=sparse.kron(mean, sparse.eye_array(actions), "csr") @ moves,
    )


def prepare(sources, observations, levels):
    """The sources' side. The levels are given, since the solver is timed elsewhere."""
    rows = {observation: row for row, observation in enumerate(observations)}
    experts = [solve(task) for task in sources]
    places = [np.array([rows[o] for o in task.observations]) for task in sources]
    source = observed(experts, places, len(rows) + 1)
    source.rows, source.policy[-1] = rows, source.mass @ source.policy
    source.played = np.where(source.mass[:, None] > 0, source.policy, source.policy[-1])

    def mean_score(policy):
        return np.nanmean(
            [score(e, policy[place]) for e, place in zip(experts, places, strict=True)]
        )

    def excess(chance, wanted):
        return mean_score(with_noise(source.played, chance)) - wanted

    source.latents, top = [], excess(0, 0)
    for level in levels:
        latent = pooled(experts, [level.encoder[place] for place in places])
        joint = source.mass[:, None] * level.encoder
        latent.deployed = joint.T @ level.policy / latent.mass[:, None]
        used, codes = np.nonzero(joint)
        latent.distortion = joint[used, codes] @ kl(source.policy[used], level.decoder[codes])
        latent.score = mean_score(level.policy)
        latent.noise = 0.0 if abs(top - latent.score) < 1e-9 else np.nan
        if top - latent.score > 1e-9 and excess(1, latent.score) < 0:
            latent.noise = brentq(excess, 0, 1, latent.score, xtol=1e-10)
        source.latents.append(latent)
    return source


def task_columns(source, expert, place):
    task, actions = expert.task, expert.task.n_actions
    target = observed([expert], [place], len(source.mass))
    shared, mixed = np.unique(place[place >= 0]), (source.mass + target.mass) / 2
    pairs = (shared[:, None] * actions + np.arange(actions)).ravel()
    first, second = source.moves[pairs], target.moves[pairs]
    used = np.union1d(first.indices, second.indices)
    moves = w1(first[:, used].toarray(), second[:, used].toarray(), source.values[used])
    gaps = np.abs(source.rewards - target.rewards)[shared] + task.discount * moves.reshape(
        -1, actions
    )
    own = task.emission.matrix.indices
    alone, rows = (
        observed([expert], [own], own.max() + 1),
        place[np.unique(own, return_index=True)[1]],
    )
    first_mass = source.mass[rows]
    with np.errstate(divide="ignore"):
        ratios = alone.mass[alone.mass > 0] / first_mass[alone.mass > 0]
    finite = np.append(ratios[np.isfinite(ratios)], 0)
    columns = {
        "unseen_mass": alone.mass[first_mass == 0].sum(),
        "action_js": (first_mass + alone.mass) / 2 @ js(source.policy[rows], alone.policy),
        "density_ratio": ratios.max(),
        "dynamics_distance": (mixed[shared] @ gaps).max() / mixed[shared].sum(),
    }
    return columns, finite, np.maximum(alone.mass - finite[:, None] * first_mass, 0).sum(axis=1)


def measure(source, task, levels):
    """One target's rows."""
    expert, actions, rows = solve(task), task.n_actions, []
    place = np.array([source.rows.get(o, -1) for o in task.observations])
    shared, ratios, surplus = task_columns(source, expert, place)
    divergence = expert.occupancy @ js(expert.policy, source.played[place])
    for level, first in zip(levels, source.latents, strict=True):
        codes, policy = level.encoder[place], level.policy[place]
        second, joint = pooled([expert], [codes]), expert.occupancy[:, None] * codes
        both, size = second.mass > 0, len(first.mass)
        weights = (first.mass + second.mass)[both] / 2
        deployed = (joint.T @ policy)[both] / second.mass[both, None]
        moves = w1(first.moves.reshape(-1, size), second.moves.reshape(-1, size), first.values)
        gaps = np.abs(first.rewards - second.rewards) + task.discount * moves.reshape(size, actions)
        states, used = np.nonzero(joint)
        pairs = expert.policy[states], level.decoder[used]
        shifted = (ratios * first.distortion / 2 + surplus).min()
        noisy = with_noise(source.played[place], first.noise)
        columns = {
            "source_score": first.score,
            "target_score": score(expert, policy),
            "noise_score": np.nan if np.isnan(first.noise) else score(expert, noisy),
            "lad": weights @ js(first.deployed[both], deployed),
            "lad_expert": weights @ js(first.policy[both], second.policy[both]),
            "latent_bisimulation": gaps[both].max(),
            "kl_distortion": joint[states, used] @ kl(*pairs),
            "js_distortion": joint[states, used] @ js(*pairs),
            "js_bound": min((np.sqrt(divergence) + np.sqrt(shifted)) ** 2, 1),
        }
        rows.append(shared | columns)
    return rows
