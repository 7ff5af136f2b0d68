"""Any routine on any shapes and layouts: described, made, checked and timed, on either device."""
