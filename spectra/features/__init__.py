"""The feature map: learning, applying and storing it, and quality control."""
