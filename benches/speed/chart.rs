//! The bar chart in the docs.

const WIDTH: f64 = 640.0;
const LABELS: f64 = 170.0;
const ROW: usize = 28;

/// One bar for each install: how many times faster than OpenClaw.
pub fn svg(bars: &[(&str, f64)]) -> String {
    let scale = (WIDTH - LABELS - 60.0) / bars.iter().map(|(_, ratio)| *ratio).fold(1.0, f64::max);
    let bar = |(index, (name, ratio)): (usize, &(&str, f64))| {
        let (top, length) = (44 + index * ROW, ratio * scale);
        format!(
            r##"<g transform="translate({LABELS} {top})"><text x="-8" y="14" text-anchor="end">{name}</text><rect width="{length:.0}" height="19" fill="#2b7a78"/><text x="{:.0}" y="14">{ratio:.1}x</text></g>"##,
            length + 6.0
        ) + "\n"
    };
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="16" y="26" font-weight="bold">The whole treeseal verify process: times as fast as OpenClaw's verifier</text>
{}</svg>
"#,
        52 + bars.len() * ROW,
        bars.iter().enumerate().map(bar).collect::<String>()
    )
}
