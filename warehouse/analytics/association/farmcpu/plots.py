"""Manhattan and QQ plots of FarmCPU."""

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.scans import qq, scan_plot, threshold_lines
from warehouse.analytics.shared.text import Run, Tables
from warehouse.errors import count


def figures(run: Run, tables: Tables) -> style.Figures:
    results, summary = tables("farmcpu_results"), tables("farmcpu_summary")
    about, qtns = summary.row(0, named=True), results.filter("is_pseudo_qtn")
    model = f"FarmCPU, {count(len(qtns), 'pseudo-QTN')}" + (" (ringed)" if len(qtns) else "")
    yield "manhattan", scan_plot(results, about, threshold_lines(about), qtns, model, rings_all=True)
    yield "qq", qq(results, summary)
