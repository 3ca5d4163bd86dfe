"""The same functions as `networks`, rearranged for speed. Tests hold the two equal, in outputs and in gradients.

A network's weights stay the same throughout a rollout or an update. So it is *folded* once for all those steps:
consecutive linear maps are multiplied into one, and maps that feed the same sum are set side by side. Nothing here has
parameters of its own, and gradients reach those in `networks`.
"""
