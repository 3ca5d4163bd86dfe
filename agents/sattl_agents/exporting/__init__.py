"""An agent under one formula, as an ONNX file that needs neither sattl nor PyTorch."""
