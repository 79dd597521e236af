"""A real headset, through pyopenxr."""

import os

# With no runtime the loader prints five lines for each call. We say it once, with the next step.
os.environ.setdefault("XR_LOADER_DEBUG", "none")
