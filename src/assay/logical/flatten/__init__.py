"""Makes a long query shallow, where that changes nothing, so that each later pass is short."""
