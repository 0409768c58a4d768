/* The style sheet. The lines' colours follow Okabe and Ito's set for the colour-blind. */
#include "cli/report/html/sections.h"

/* Paper is always light: the dark scheme is for screens only. */
static const char colours[] =
    ":root{color-scheme:light;--paper:#fff;--ink:#1b2026;--soft:#59636e;--rule:#dde2e7;"
    "--panel:#f3f6f9;--warning:#7d4e00;--error:#b3261e;"
    "--c0:#0072b2;--c1:#d55e00;--c2:#008a63;--c3:#b8589a;--c4:#b07a00;--c5:#3a95cc;--c6:#333;"
    "--c7:#6f4bb8;--good:#bfe0f5;--notice:#f7ea8a;--risk:#eb9a2d;--bad:#8f1d14;--on-bad:#fff}\n"
    "@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;--paper:#14181d;"
    "--ink:#e4e8ec;--soft:#9ba6b1;--rule:#303841;--panel:#1d242b;--warning:#f0bf5a;"
    "--error:#ff9088;--c0:#56b4e9;--c1:#f58a3c;--c2:#2fc79b;--c3:#e296c3;--c4:#f0e442;"
    "--c5:#8397ff;--c6:#ddd;--c7:#b79cf0;--good:#1f4560;--notice:#6e6420;--risk:#a85c08;"
    "--bad:#ffb0a8;--on-bad:#000}}\n"
    ".s0{color:var(--c0)}.s1{color:var(--c1);--dash:7 4}.s2{color:var(--c2);--dash:1 4}"
    ".s3{color:var(--c3);--dash:9 4 1 4}.s4{color:var(--c4);--dash:13 5}"
    ".s5{color:var(--c5);--dash:3 5}.s6{color:var(--c6);--dash:9 4 1 4 1 4}"
    ".s7{color:var(--c7);--dash:4 4 12 4}.s8{color:var(--soft);opacity:.4}\n"
    ".tone-none{--tone:var(--panel)}.tone-good{--tone:var(--good)}"
    ".tone-notice{--tone:var(--notice)}.tone-warning{--tone:var(--risk)}"
    ".tone-bad{--tone:var(--bad);color:var(--on-bad)}\n";

static const char prose[] =
    "*{box-sizing:border-box}html{-webkit-text-size-adjust:100%}\n"
    "body{margin:0;background:var(--paper);color:var(--ink);overflow-wrap:break-word;"
    "font:15px/1.5 system-ui,'Segoe UI',Helvetica,Arial,sans-serif}\n"
    "main{max-width:60rem;margin:auto;padding:2rem 1.5rem 4rem}\n"
    "h1{font-size:1.5rem;line-height:1.25;margin:0 0 .3rem}\n"
    "h2{font-size:1.2rem;margin:2.6rem 0 0;padding-bottom:.3rem;border-bottom:2px solid}\n"
    "h2.result{font-size:1.05rem;margin-top:1.4rem;padding:0;border:0}\n"
    "h3{font-size:1rem;white-space:pre-wrap;margin:1.7rem 0 .4rem}h4{font-size:.85rem;margin:.8rem "
    "0 .2rem}\n"
    "p{margin:.5rem 0}.aside{color:var(--soft);font-size:13px}p.aside{margin:.3rem 0}\n"
    ".note{font-size:14px}\n"
    ".verdict{margin:1rem 0;padding:.5rem 1rem;font-size:1rem;background:var(--panel);"
    "border-left:4px solid var(--c0)}.result~.verdict{margin-top:.4rem;font-size:15px}\n"
    ".failed{border-color:var(--error)}.status{color:var(--error);font-weight:700}\n"
    ".remark{font-size:14px}\n"
    ".answer{font-weight:700}.checks .reason{white-space:normal}.tag.pass{color:var(--c0)}\n"
    ".lead .tag,.lead td:first-child{white-space:nowrap}.lead{break-inside:avoid}\n"
    ".tag{font-size:12px;font-weight:600;padding:0 .4em;border:1px solid;border-radius:3px;"
    "color:var(--soft)}.tag.warning{color:var(--warning)}.tag.error{color:var(--error)}\n"
    "pre{font:13px/1.4 ui-monospace,Menlo,Consolas,monospace;background:var(--panel);"
    "margin:.6rem 0;padding:.7rem .9rem;overflow-x:auto}.command{white-space:pre-wrap}\n"
    "summary{color:var(--soft);font-size:13px;cursor:pointer}\n"
    "dl{display:flex;flex-wrap:wrap;gap:0 1.3rem;margin:.2rem 0;font-size:13px}"
    "dl div{max-width:100%}dt,dd{display:inline;margin:0}dt{color:var(--soft);margin-right:.4em}\n"
    ".stack{list-style:none;margin:.7rem 0;padding:0;font-size:14px}.stack p{margin:0}"
    ".stack li{margin:.5rem 0 0 calc(var(--depth)*min(1.2rem,2vw));padding-left:.7rem;"
    "border-left:2px solid var(--rule)}\n";

static const char tables[] =
    ".scroll{overflow-x:auto;margin:.6rem 0}.scroll+.scroll{margin-top:1.5rem}\n"
    "table{border-collapse:collapse;font-size:14px}caption{text-align:left;font-weight:600}\n"
    "th,td{padding:.25rem .7rem;text-align:left;vertical-align:baseline;"
    "border-bottom:1px solid var(--rule)}tr>:first-child{padding-left:0}\n"
    "th{color:var(--soft);font-size:13px;font-weight:600}thead tr>*{border-color:var(--soft)}\n"
    ".number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".bar{width:11rem;min-width:3rem;padding-left:0}.bar svg{width:100%;height:10px}"
    ".bar rect{height:100%;fill:var(--c0)}\n"
    ".values{display:flex;flex-wrap:wrap;align-items:start;gap:1rem 2rem}\n";

static const char charts[] =
    "figure{margin:0 0 .6rem}figure,.panels>div,.map{container-type:inline-size}\n"
    "svg{overflow:visible;fill:currentColor}.defs{position:absolute;width:0;height:0}\n"
    "text.x,text.y{font-size:12px;fill:var(--soft)}.x{text-anchor:middle}.y{text-anchor:end}\n"
    ".event{fill:var(--error);fill-opacity:.2;stroke:var(--error);stroke-opacity:.6}"
    ".plot.strip{height:26px}\n"
    ".grid{stroke:var(--rule)}.zero{stroke:var(--soft)}.band{opacity:.18}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;"
    "stroke-linecap:round;stroke-dasharray:var(--dash,none);vector-effect:non-scaling-stroke}\n"
    ".s8 .line{stroke-width:1}use{stroke:var(--paper);stroke-width:1}\n"
    ".plot{height:290px;margin:12px 26px 24px 76px}.panels .plot{height:210px}"
    ".panels .compact{height:130px}.plot>svg{display:block;width:100%;height:100%}\n"
    ".x-title,.y-title{font-size:12px;color:var(--soft)}"
    ".x-title{text-align:center;margin:0 26px 0 76px}\n"
    ".panels{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(19rem,100%),1fr));"
    "gap:.4rem 1.5rem;align-items:end}\n"
    "@media (min-width:42rem){.panels:has(>:nth-child(2)){grid-template-columns:1fr 1fr}}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 1.2rem;list-style:none;margin:.3rem 0 .5rem;"
    "padding:0;font-size:13px}.legend li{max-width:100%}"
    ".legend svg{width:36px;height:14px;margin-right:.5em;vertical-align:-2px}\n"
    "@container (max-width:30rem){.spare{display:none}.plot{height:220px}}\n";

static const char rows[] =
    ".shares>div{display:grid;grid-template-columns:8rem 1fr 4.6rem 3rem;gap:.6rem;"
    "align-items:center;padding:2px 0;font-size:14px}.shares>div>span:not(.aside){color:var(--ink)}"
    ".shares svg{width:100%;height:18px}.shares rect{height:100%}.track{fill:var(--panel)}\n"
    ".groups{display:grid;gap:0 "
    "2rem;grid-template-columns:repeat(auto-fit,minmax(min(100%,24rem),1fr))}"
    ".shares.bars>div{grid-template-columns:minmax(0,3fr) 2fr 4.8rem "
    "2.5rem;gap:.4rem;font-size:13px}"
    ".bars svg{height:14px}\n"
    ".ridges>div{display:grid;grid-template-columns:minmax(0,33%) 1fr repeat(3,3.9rem);"
    "gap:0 .5rem;align-items:end;font-size:13px;line-height:1.3;"
    "border-bottom:1px solid var(--rule)}.ridges>div>span{padding:3px 0;align-self:center}"
    ".ridges>div>svg{display:block;width:calc(100% - 20px);height:28px}"
    ".ridges:not(:has(>:nth-child(6)))>div:not(.heading)>svg{height:60px}"
    ".ridges .aside{font-size:12px}.ridges .heading{color:var(--soft);border-color:var(--soft)}"
    ".ridges .heading>svg{height:22px}\n"
    "@container (max-width:46rem){.ridges .spare{display:none}}\n"
    "@container (max-width:36rem){.ridges>div{grid-template-columns:minmax(0,1fr) repeat(3,3.5rem)}"
    ".ridges>div>svg{grid-area:2/1/3/5;margin:0 18px;width:calc(100% - 36px)}"
    ".shares>div{grid-template-columns:5.5rem 1fr 4rem 2.4rem;gap:.4rem}}\n"
    ".map.labelled{margin-left:76px}.map svg{display:block;width:100%}"
    ".map rect{fill:var(--tone);stroke:var(--paper);stroke-width:min(1.5px,12cqw/var(--columns))}"
    ".heat rect{fill:var(--c0);stroke:none;shape-rendering:crispEdges}"
    ".map g text{font:min(12px,150cqw/var(--columns)) monospace;text-anchor:middle;"
    "dominant-baseline:central}\n"
    ".swatch{display:inline-block;width:18px;height:18px;margin-right:.5em;text-align:center;"
    "vertical-align:middle;white-space:pre;font:12px/18px monospace;background:var(--tone)}\n";

static const char media[] =
    "@media (max-width:36rem){main{padding:1.2rem .9rem}h1{font-size:1.25rem}"
    ".verdict{font-size:15px;padding:.3rem .7rem}th,td{padding:.25rem .4rem}table{font-size:13px}"
    "td.bar{display:none}}\n"
    "@page{margin:15mm}\n"
    "@media print{*{print-color-adjust:exact;-webkit-print-color-adjust:exact}"
    "main{max-width:none;padding:0}table{font-size:12px}th,td{padding:.15rem .45rem}"
    "h2,h3,h4{break-after:avoid}figure,tr,.stack li,.ridges>div,.panels>div{break-inside:avoid}"
    "#depth,#distribution,#timeline{break-inside:auto}.scroll{overflow:visible}"
    "pre{font-size:11px;white-space:pre-wrap}details:not([open]){display:none}}\n";

void html_style(struct text *out)
{
    text_add(out, "<style>\n%s%s%s%s%s%s</style>\n", colours, prose, tables, charts, rows, media);
}
