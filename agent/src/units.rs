//! Numbers with units that suit their size.

use std::time::Duration;

use trustbench_measure::{Param, Series};

use crate::catalog::{METRICS, Statistic};

/// Three significant digits, or all whole ones.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

pub fn latency(millis: f64) -> String {
    match millis {
        999.5.. => format!("{} s", number(millis / 1e3)),
        0.9995.. => format!("{} ms", number(millis)),
        _ => format!("{} µs", number(millis * 1e3)),
    }
}

pub fn wall_time(duration: Duration) -> String {
    match duration.as_secs_f64().round() as u64 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// A series in few columns: its size, and the other parameters that are not at their default.
pub fn label(series: &Series) -> String {
    let known = METRICS.get(&series.metric).map(|metric| &metric.params);
    let mut label = series.metric.clone();
    for (name, value) in &series.params {
        let is_default =
            known.and_then(|known| known.get(name)).is_some_and(|p| p.default == *value);
        label += &match (name.as_str(), value) {
            ("bytes", Param::Number(bytes)) => format!(" {}", size(*bytes)),
            _ if is_default => continue,
            ("chunk", Param::Number(bytes)) => format!(" by {}", size(*bytes)),
            ("concurrency", _) => format!(" ×{value}"),
            (_, Param::Text(text)) => format!(" {text}"),
            _ => format!(" {name}={value}"),
        };
    }
    label
}

/// Follows a series' label where its figure is not the median.
pub fn statistic_mark(statistic: Statistic) -> &'static str {
    match statistic {
        Statistic::Median => "",
        Statistic::P5 => " (p5)",
        Statistic::Rate => " (1/rate)",
    }
}

pub fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", bytes >> 20),
        10..20 => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_up_moves_to_the_next_unit() {
        let shown = [0.025, 0.9996, 9.996, 197.7, 999.6, 19313.0].map(latency);
        assert_eq!(shown, ["25.0 µs", "1.00 ms", "10.0 ms", "198 ms", "1.00 s", "19.3 s"]);
    }
}
