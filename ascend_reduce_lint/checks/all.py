def problems_in(trace, launches, settings):
    return []
