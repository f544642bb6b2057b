package codec

import (
	"encoding/json"
	"slices"
)

// Terms is what a request asks for beside its prompt, as far as that bears on its price.
// Where the body can be read in several ways, it is the dearest reading.
type Terms struct {
	// Models holds each name that the body gives for its model.
	Models []string
	// OutputLimit bounds each of the Choices, in tokens. It is 0 if the request sets no limit.
	OutputLimit, Choices int
	Tier                 Tier
	// Background is set where the provider is to answer later, and so reports no usage now.
	Background bool
}

// ReadTerms decodes a whole body, so give it one from Envelope.WithoutBulk.
func ReadTerms(body []byte) (Terms, error) {
	var fields termsFields
	if err := json.Unmarshal(body, &fields); err != nil {
		return Terms{}, ErrMalformed
	}
	terms := Terms{
		Models:      fields.Model,
		OutputLimit: largest(fields.MaxTokens, fields.MaxCompletionTokens, fields.MaxOutputTokens),
		Choices:     max(largest(fields.Choices), 1),
		Background:  slices.Contains(fields.Background, true),
	}
	for _, config := range [...]generationConfig{fields.CamelConfig, fields.SnakeConfig} {
		terms.OutputLimit = max(terms.OutputLimit, largest(config.CamelLimit, config.SnakeLimit))
		terms.Choices = max(terms.Choices, largest(config.CamelChoices, config.SnakeChoices))
	}
	services := slices.Concat(fields.Speed, fields.ServiceTier, fields.CamelServiceTier)
	if slices.Contains(services, "fast") || slices.Contains(services, "priority") {
		terms.Tier = Fast
	}
	return terms, nil
}

// termsFields are the top-level fields of a body, in any dialect, that its Terms are made from.
type termsFields struct {
	Model       every[string]  `json:"model"`
	Speed       every[string]  `json:"speed"`
	ServiceTier every[string]  `json:"service_tier"`
	Background  every[bool]    `json:"background"`
	Choices     every[float64] `json:"n"`

	MaxTokens           every[float64] `json:"max_tokens"`
	MaxCompletionTokens every[float64] `json:"max_completion_tokens"`
	MaxOutputTokens     every[float64] `json:"max_output_tokens"`

	// Gemini takes each key in camel case and in snake case.
	CamelServiceTier every[string]    `json:"serviceTier"`
	CamelConfig      generationConfig `json:"generationConfig"`
	SnakeConfig      generationConfig `json:"generation_config"`
}

type generationConfig struct {
	CamelChoices every[float64] `json:"candidateCount"`
	SnakeChoices every[float64] `json:"candidate_count"`
	CamelLimit   every[float64] `json:"maxOutputTokens"`
	SnakeLimit   every[float64] `json:"max_output_tokens"`
}

// every holds each value that a body gives for a field. A key may come twice,
// or in two letter cases, and servers differ in which one they take.
type every[T any] []T

// UnmarshalJSON adds a value, unless it is null.
func (e *every[T]) UnmarshalJSON(text []byte) error {
	var value *T
	err := json.Unmarshal(text, &value)
	if value != nil {
		*e = append(*e, *value)
	}
	return err
}

// largest returns the largest count, within a bound that keeps products from overflowing. It is 0 if there is none.
func largest(fields ...every[float64]) int {
	const bound = 1 << 20
	return int(min(slices.Max(append(slices.Concat(fields...), 0)), bound))
}
