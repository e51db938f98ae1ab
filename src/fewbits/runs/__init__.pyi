from .config import load_config as load_config
from .execute import redraw as redraw
from .folder import Run as Run
from .folder import load as load
from .sweep import Execution as Execution
