"""stable-baselines3's PPO on Farama's MiniGrid, with the network and settings of fewbits."""

import torch
from minigrid.envs import MultiRoomEnv
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Trunk(BaseFeaturesExtractor):
    def __init__(self, space, code_size):
        super().__init__(space, code_size)
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 16, 2), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 2), nn.ReLU(), nn.Conv2d(32, 32, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(288, code_size), nn.Tanh()),
        )

    def forward(self, images):
        return self.layers(images)


def one_room():
    env = MultiRoomEnv(1, 1, maxRoomSize=6, width=11, height=11, max_steps=60)
    return ImgObsWrapper(FullyObsWrapper(env))


def learner(settings):
    torch.set_num_threads(1)
    return PPO(
        "CnnPolicy",
        make_vec_env(one_room, settings.envs),
        learning_rate=settings.learning_rate,
        n_steps=settings.steps,
        batch_size=settings.batch,
        n_epochs=settings.epochs,
        gamma=settings.discount,
        gae_lambda=settings.trace_decay,
        clip_range=settings.clip,
        normalize_advantage=False,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        max_grad_norm=settings.gradient_norm,
        policy_kwargs={
            "features_extractor_class": Trunk,
            "features_extractor_kwargs": {"code_size": settings.code_size},
            "net_arch": [],
            "normalize_images": False,
        },
        seed=0,
        device="cpu",
    )
